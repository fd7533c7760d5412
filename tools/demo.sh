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

say "Act two: rename a source column. The plan names the model that would break."
mkdir -p migrations
printf -- '-- upgrade\nALTER TABLE raw_orders RENAME COLUMN amount_cents TO cents;\n' > migrations/0001_rename_cents.sql
reble schema plan

say "Mend the model and give it a check. The branch rehearses the migration, and main is untouched."
sed -i "s/amount_cents/cents/; 1a -- check: amount >= 0" models/orders.sql
reble run --change-set cents
reble diff --change-set cents --format markdown
reble diff --change-set cents --output report.html

say "A rename should change no number. Promote holds it to that, and applies both together."
reble promote --change-set cents --expect no-changes
reble log

say "One command puts it all back."
reble revert --yes
reble query --branch main "from raw_orders limit 1"

say "The project is in $2."
