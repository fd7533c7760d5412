"""Lives through the days with each project, and prints what ran and what it cost."""

import argparse
import json
import logging
import os
import shutil
import signal
import sys
import tempfile
import time
import warnings
from pathlib import Path

from servers import OFFLINE

from year import Fault
from year.days import Days
from year.growth import windows
from year.lake import open_lake
from year.models import GROUP
from year.world import World, new_world, restore, save

FULL_CHECK_EVERY_DAYS = 28
SAVE_EVERY_DAYS = 7


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make test-year", description=__doc__)
    parser.add_argument("--project", choices=["native", "dbt"], help="default: one after the other")
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--models", type=int, default=200, help=f"a multiple of {GROUP}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, help="end a project's days after this long")
    parser.add_argument(
        "--folder", type=Path, help="keep the run here, and go on from the day that is saved there"
    )
    arguments = parser.parse_args()
    if arguments.models <= 0 or arguments.models % GROUP:
        parser.error(f"--models must be a multiple of {GROUP}")
    return arguments


def live(project: str, folder: Path, arguments: argparse.Namespace) -> World:
    current, saved = folder / "live", folder / "saved"
    if is_resumed := saved.exists():
        world = restore(saved, current)
    else:
        shutil.rmtree(current, ignore_errors=True)
        world = new_world(project == "dbt", arguments.models, arguments.seed)
    start = time.monotonic()

    def is_over() -> bool:
        is_late = arguments.minutes and time.monotonic() - start > arguments.minutes * 60
        return bool(world.day >= arguments.days or is_late)

    with open_lake(current) as lake:
        days = Days(world, lake)
        try:
            if not is_resumed:
                days.found()
            while not is_over():
                days.live_next()
                if world.day % FULL_CHECK_EVERY_DAYS == 0:
                    days.judge.check_everything()
                    print(f"day {world.day}: all is right, after {time.monotonic() - start:.0f} s")
                if world.day % SAVE_EVERY_DAYS == 0:
                    save(world, current, saved)
            days.judge.check_everything()
            save(world, current, saved)
            lake.clock.jump(world.day, 23)
            days.judge.prove_alert()
        except Fault as fault:
            raise SystemExit(f"{project}, day {world.day}: {fault}") from None
    return world


def report(project: str, world: World) -> bool:
    """Returns whether anything grows."""
    print(f"\n{project}: {len(world.models)} models, {world.day} days")
    for what, count in sorted(world.counts.items()):
        print(f"{what:60}{count:>12,}")
    titles = [f"{days[0]}-{days[-1]}" if days else "-" for days in windows(world.day)]
    print(f"\n{'The median on days':60}{titles[0]:>12}{titles[1]:>12}")
    trends = world.figures.trends(world.day)
    print("\n".join(trend.line() for trend in trends))
    if not any(trend.is_judged for trend in trends):
        print("The run is too short to judge growth.")
    return any(trend.grows for trend in trends)


def main() -> int:
    arguments = parse_arguments()
    os.environ.update(OFFLINE)
    # PyIceberg would say that it lacks merge-on-read, and that the server deleted a file first.
    warnings.filterwarnings("ignore", module="year.sources")
    logging.getLogger("pyiceberg").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the servers are stopped.
    grows = False
    with tempfile.TemporaryDirectory(prefix="reble-year-") as scratch:
        for project in [arguments.project] if arguments.project else ["native", "dbt"]:
            name = f"{project}-{arguments.models}-{arguments.seed}"
            folder = (arguments.folder or Path(scratch)).resolve() / name
            world = live(project, folder, arguments)
            (folder / "figures.json").write_text(json.dumps(world.figures.series))
            grows |= report(project, world)
    return int(grows)


if __name__ == "__main__":
    sys.exit(main())
