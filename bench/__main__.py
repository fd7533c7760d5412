"""Runs the benchmarks and prints their figures as a Markdown table."""

import argparse
import math
import os
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from bench import (
    branch,
    builds,
    catalogs,
    dbt_project,
    deletes,
    diffs,
    history,
    increments_star,
    increments_tpch,
    increments_year,
    large_diffs,
    loads,
    loop,
    many_models,
    migrations,
    nights,
    planning,
    promotes,
    rebuilds,
    results,
    reviews,
    scaling,
    serving,
    spark_runs,
    unit_tests,
    upkeep,
    wide_diffs,
)
from bench.process import BenchmarkError
from bench.report import Row, table
from bench.settings import ROOT, Prepared, Settings
from bench.turns import PEER_RUNS

BENCHMARKS: dict[str, Callable[[Settings], list[Row]]] = {
    "staging": builds.measure_staging,
    "tpch": builds.measure_tpch,
    "load": loads.measure,
    "diff": diffs.measure,
    "wide-diff": wide_diffs.measure,
    "spilling-diff": diffs.measure_spilling,
    "large-diff": large_diffs.measure,
    "edit": rebuilds.measure_edit,
    "refresh": rebuilds.measure_refresh,
    "increments-tpch": increments_tpch.measure,
    "increments-star": increments_star.measure,
    "increments-year": increments_year.measure,
    "history": history.measure,
    "models": many_models.measure,
    "promote": promotes.measure,
    "nights": nights.measure,
    "loop": loop.measure,
    "review": reviews.measure,
    "serve": serving.measure,
    "unit-tests": unit_tests.measure,
    "dbt": dbt_project.measure,
    "more-rows": scaling.measure_rows,
    "more-files": scaling.measure_files,
    "more-snapshots": scaling.measure_snapshots,
    "more-models": scaling.measure_models,
    "branch": branch.measure,
    "planning": planning.measure,
    "deletes": deletes.measure,
    "migrations": migrations.measure,
    "upkeep": upkeep.measure,
    "catalogs": catalogs.measure,
    "spark": spark_runs.measure,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="REBLE_BIN names the program; the default is build/bin/reble. Exits 1 if a "
        "command fails or gives a wrong answer. A missed target shows only in the table.",
    )
    add = parser.add_argument
    add("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default: all")
    add("--scale", type=float, default=1.0, help="multiplies the input sizes")
    add("--repeats", type=int, metavar="N", help="our runs for each median; default: from 1 to 15")
    add(
        "--peer-repeats",
        type=int,
        metavar="N",
        help=f"other tools' runs; default: {PEER_RUNS}",
    )
    add(
        "--reuse-peers",
        action="store_true",
        help="take other tools' figures from earlier runs, where there are any",
    )
    add(
        "--ops-peer",
        type=Path,
        default=os.environ.get("ICEBERG_OPS_PEER") or None,
        help="the Python iceberg-ops, which migrations and upkeep compare with; default: "
        "ICEBERG_OPS_PEER, or else a stand-in",
    )
    add(
        "--folder",
        type=Path,
        default=ROOT / "build/bench",
        help="for inputs, projects, saved figures and the chart; default: build/bench",
    )
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--prepare", action="store_true", help="only install, generate and set up")
    instead("--report", action="store_true", help="only print and draw the saved figures")
    instead(
        "--publish", action="store_true", help="only write those to docs/reference/performance.md"
    )
    arguments = parser.parse_intermixed_args()

    arguments.names = arguments.names or list(BENCHMARKS)
    arguments.binary = Path(os.environ.get("REBLE_BIN", ROOT / "build/bin/reble")).absolute()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]}; choose from {', '.join(BENCHMARKS)}")
    if not 0 < arguments.scale < math.inf:
        parser.error("--scale must be more than 0")
    if any(
        count is not None and count < 1 for count in (arguments.repeats, arguments.peer_repeats)
    ):
        parser.error("--repeats and --peer-repeats must be at least 1")
    if arguments.publish and arguments.scale != 1:
        parser.error("--publish takes only figures of scale 1, for which the targets are set")
    if not (arguments.report or arguments.publish or arguments.binary.is_file()):
        parser.error(f"there is no program at {arguments.binary}; run make, or set REBLE_BIN")
    if arguments.ops_peer and not arguments.ops_peer.is_file():
        parser.error(f"there is no program at {arguments.ops_peer}")
    return arguments


def measure(settings: Settings, name: str) -> bool:
    """Prints and saves a benchmark's rows. False if it failed."""
    start = time.perf_counter()
    if not settings.prepare_only:
        results.forget(settings, name)
    try:
        if name == "catalogs":  # Its servers and projects last only for one run.
            settings.stop_if_preparing()
        rows = BENCHMARKS[name](settings)
        results.record(settings, name, rows)
        print(f"## {name}\n\n{table(rows)}\n", flush=True)
    except Prepared:
        pass
    except BenchmarkError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return False
    except Exception:  # Such as a table that PyIceberg cannot read. The other parts still run.
        print(f"{name}: {traceback.format_exc()}", file=sys.stderr)
        return False
    print(f"{name}: done in {time.perf_counter() - start:.0f} s", file=sys.stderr)
    return True


def report(settings: Settings, names: list[str], publish: bool) -> None:
    saved = results.recorded(settings, names)
    if not saved:
        raise BenchmarkError(f"there are no figures in {settings.figures}")
    print(f"## Targets\n\n{results.summary(settings, saved, names)}", flush=True)
    svg = settings.figures / "performance.svg"
    if publish:
        results.publish(settings, saved, names)
    elif results.draw(settings, saved, svg):
        print(f"The chart is {svg}", file=sys.stderr)


def main() -> int:
    arguments = parse_arguments()
    settings = Settings(
        binary=arguments.binary,
        ops_peer=arguments.ops_peer.absolute() if arguments.ops_peer else None,
        scale=arguments.scale,
        repeats=arguments.repeats,
        folder=arguments.folder.resolve(),
        peer_repeats=arguments.peer_repeats,
        reuse_peers=arguments.reuse_peers,
        prepare_only=arguments.prepare,
    )
    to_run = [] if arguments.report or arguments.publish else arguments.names
    succeeded = [measure(settings, name) for name in to_run]
    try:
        if not arguments.prepare and len(to_run) != 1:
            report(settings, arguments.names, arguments.publish)
    except BenchmarkError as error:
        print(error, file=sys.stderr)
        return 1
    return 0 if all(succeeded) else 1


if __name__ == "__main__":
    sys.exit(main())
