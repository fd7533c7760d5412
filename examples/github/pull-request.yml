# Builds each pull request on a data branch, reports what it changes, and publishes it on merge.
name: Data changes

on:
  pull_request:
    branches: [main]
    types: [opened, synchronize, reopened, closed]

permissions:
  contents: read

concurrency: reble-${{ github.event.pull_request.number }}

defaults:
  run:
    shell: bash

env:
  # Not the git branch's name, which its author chooses and could be `main` or `local`.
  REBLE_CHANGE_SET: pr-${{ github.event.pull_request.number }}
  REBLE_WHEEL: ${{ vars.REBLE_WHEEL }}
  # Add the secrets that your reble.yml reads.

jobs:
  review:
    # A fork's pull request gets no secrets.
    if: github.event.action != 'closed' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Install
        run: pipx install "$REBLE_WHEEL"
      - name: Build
        run: reble run --keep-going
      - name: Report
        id: report
        if: ${{ !cancelled() }}
        run: |
          reble diff --output "$RUNNER_TEMP/comment.md"
          reble diff --output "$RUNNER_TEMP/report.html"
      - id: page
        if: ${{ !cancelled() && steps.report.outcome == 'success' }}
        uses: actions/upload-artifact@v4
        with:
          name: data-changes-${{ github.run_attempt }}
          path: ${{ runner.temp }}/report.html
          retention-days: 14
      - name: Comment
        if: ${{ !cancelled() && steps.report.outcome == 'success' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          PAGE: ${{ steps.page.outputs.artifact-url }}
        run: |
          body="$RUNNER_TEMP/comment.md"
          printf '\n[Full report](%s)\n' "$PAGE" >> "$body"
          issues="repos/$GITHUB_REPOSITORY/issues"
          id=$(gh api --paginate "$issues/$NUMBER/comments" | jq --slurp '
            add | map(select(.user.login == "github-actions[bot]"))
            | map(select(.body | startswith("<!-- reble diff -->"))) | first.id // empty')
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field "body=@$body"
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field "body=@$body"
          fi
      - name: Check
        run: reble check

  publish:
    if: github.event.action == 'closed' && github.event.pull_request.merged && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: main
          fetch-depth: 0
      - name: Install
        run: pipx install "$REBLE_WHEEL"
      - name: Promote
        # The run builds only what the merge made different from the reviewed branch.
        run: |
          reble run
          reble promote

  discard:
    if: github.event.action == 'closed' && !github.event.pull_request.merged && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: main
      - name: Install
        run: pipx install "$REBLE_WHEEL"
      - name: Discard
        run: |
          branch=$(reble branch list --json | jq --raw-output '
            .data.branches[] | select(.changeset == env.REBLE_CHANGE_SET) | .data_branch')
          if [ -n "$branch" ]; then
            reble branch discard --yes "$branch"
          fi
