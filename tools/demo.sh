#!/bin/bash
# Usage: demo.sh REBLE FOLDER. Walks the loop in a new example project.
set -euo pipefail
program=$(realpath "$1")
rm -rf "$2" && mkdir -p "$2" && cd "$2"

say() { printf '\n# %s\n' "$1"; }
reble() {
  printf '\n$ reble%s\n' "$(printf ' %s' "$@")"
  "$program" "$@"
}

say "Make a project with two input tables and three models, and build production."
reble init --example
reble run --change-set main

say "Refunded orders should count as zero. Edit the model, and run it on a branch."
sed -i "s/amount_cents \* 0.01 as amount/if(status = 'refunded', 0, amount_cents) * 0.01 as amount/" models/orders.sql
reble run --change-set refunds
reble diff --change-set refunds --rows 3

say "Production has not moved."
reble query --branch main "select sum(revenue) as revenue from daily_revenue"
reble query --change-set refunds "select sum(revenue) as revenue from daily_revenue"

say "New orders arrive meanwhile. The branch has drifted, so status exits with 3."
reble load raw_orders data/new_orders.csv
reble status --change-set refunds || [ $? -eq 3 ]

say "Promote rebuilds on the new data, diffs again, and publishes in one transaction."
reble promote --change-set refunds
reble query --branch main "select sum(revenue) as revenue from daily_revenue"

say "The project is in $2."
