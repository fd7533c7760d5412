"""Records what this build promises. From the root: python tests/e2e/promises/record.py

It only adds: a recording that this build would break is reported, and left as it is.
"""

import argparse
import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).resolve().parents[1]))

import stored_dbt
import stored_team
import stored_warehouse
from harness import OFFLINE, Project
from promises import NAME_LISTS, REPLIES, facts_of, recorded_lines, recorded_steps
from stored_warehouse import RECORDED, write_archive
from tour import take_tour

ARCHIVES = {"warehouse": stored_warehouse.STEPS, "team": stored_team.STEPS, "dbt": stored_dbt.STEPS}


def may_write(file: Path, old: set[str], new: set[str], afresh: bool) -> bool:
    print(f"{file.name}: {len(new - old)} added, {len(old - new)} broken")
    for fact in sorted(old - new):
        print(f"  {fact}")
    return afresh or old <= new


def record_replies(folder: Path, afresh: bool) -> bool:
    old, new = recorded_steps(), take_tour(folder)
    if not may_write(REPLIES, facts_of(old), facts_of(new), afresh):
        return False
    with REPLIES.open("w") as file:
        for name, step in new.items():
            # New ids and times alone are no reason for a diff.
            if not afresh and name in old and facts_of({name: old[name]}) == facts_of({name: step}):
                step = old[name]
            print(json.dumps({"step": name, **step}), file=file)
    return True


def record(folder: Path, afresh: bool) -> bool:
    project = Project(folder / "names").configure()
    major, minor, _ = project.cli("--version").stdout.split()[1].split(".", 2)
    for kind, steps in ARCHIVES.items():
        archive = RECORDED / f"{kind}-{major}.{minor}.tar.xz"
        if afresh or not archive.exists():
            (folder / kind).mkdir()
            write_archive(archive, folder / kind, steps)
            print(f"{archive.name}: written")
    is_kept = record_replies(folder, afresh)
    for name, find in NAME_LISTS.items():
        file, names = RECORDED / name, find(project)
        if may_write(file, set(recorded_lines(file)), names, afresh):
            file.write_text("".join(f"{line}\n" for line in sorted(names)))
        else:
            is_kept = False
    return is_kept


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--afresh",
        action="store_true",
        help="write over this version's warehouses and broken promises; only if never released",
    )
    afresh = parser.parse_args().afresh
    os.environ.update(OFFLINE)
    with TemporaryDirectory() as scratch:
        sys.exit(0 if record(Path(scratch).resolve(), afresh) else 1)
