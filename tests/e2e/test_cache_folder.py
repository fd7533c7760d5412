"""`.reble/` does not grow with use."""

import os


def test_the_last_ten_runs_keep_their_manifests(shop):
    runs = shop.root / ".reble/runs"
    for age in range(1, 13):
        os.utime(shop.write(f".reble/runs/old{age}.json", "{}"), (0, 1000 - age))
    (first,) = {file.stem for file in runs.iterdir() if not file.stem.startswith("old")}

    latest = shop.reble("run", "--force").data["run_id"]

    kept = {first, latest, *(f"old{age}" for age in range(1, 9))}
    assert {file.stem for file in runs.iterdir()} == kept


def test_a_saved_diff_outlasts_its_branch_only_until_the_next_diff(shop):
    shop.edit("orders", "amount > 10", "amount > 0")
    for name in ("fix/a", "fix/ab", "next"):
        shop.reble("run", "--change-set", name)
    for name in ("fix/a", "fix/ab"):
        shop.reble("diff", "--change-set", name)
        shop.reble("diff", "--change-set", name, "--against", "main")
    shop.reble("promote", "--change-set", "fix/ab")

    shop.reble("diff", "--change-set", "next")

    saved = {folder.name for folder in (shop.root / ".reble/diffs").iterdir()}
    assert saved == {"fix_a", "fix_a__vs_main", "next"}
