# Brings main up to date with its inputs, and discards expired data branches.
name: Nightly refresh

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: reble-nightly

env:
  REBLE_WHEEL: ${{ vars.REBLE_WHEEL }}
  # Add the secrets that your reble.yml reads.

jobs:
  refresh:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: main
          fetch-depth: 0
      - name: Install
        run: pipx install "$REBLE_WHEEL"
      - name: Refresh
        run: reble run --refresh --change-set local
      - name: Clean up
        if: ${{ !cancelled() }}
        run: reble gc
