"""Runs the benchmarks and prints their figures as a Markdown table."""

import argparse
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench import (
    branch,
    builds,
    catalogs,
    chart,
    deletes,
    diffs,
    loop,
    many_models,
    migrations,
    planning,
    promotes,
    rebuilds,
    scaling,
)
from bench.process import BenchmarkError
from bench.report import Row, markdown
from bench.settings import ROOT, Settings

BENCHMARKS: dict[str, Callable[[Settings], list[Row]]] = {
    "staging": builds.measure_staging,
    "tpch": builds.measure_tpch,
    "diff": diffs.measure,
    "edit": rebuilds.measure_edit,
    "refresh": rebuilds.measure_refresh,
    "models": many_models.measure,
    "promote": promotes.measure,
    "loop": loop.measure,
    "more-rows": scaling.measure_rows,
    "more-files": scaling.measure_files,
    "more-snapshots": scaling.measure_snapshots,
    "more-models": scaling.measure_models,
    "branch": branch.measure,
    "planning": planning.measure,
    "deletes": deletes.measure,
    "migrations": migrations.measure,
    "catalogs": catalogs.measure,
}


def parse_arguments() -> tuple[list[str], Settings, Path]:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="REBLE_BIN names the program; the default is build/bin/reble. Exits 1 if a "
        "command fails or gives a wrong answer. A missed target shows only in the table.",
    )
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default: all")
    parser.add_argument(
        "--ops-peer",
        type=Path,
        help="the Python iceberg-ops, which migrations compares with; default: a stand-in",
    )
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the input sizes")
    parser.add_argument(
        "--repeats", type=int, metavar="N", help="runs for each median; default: from 1 to 15"
    )
    parser.add_argument(
        "--chart",
        type=Path,
        metavar="SVG",
        default=ROOT / "build/bench/performance.svg",
        help="where to draw every benchmark's latest ratios at this scale; default: in build/bench",
    )
    arguments = parser.parse_intermixed_args()

    names = arguments.names or list(BENCHMARKS)
    binary = Path(os.environ.get("REBLE_BIN", ROOT / "build/bin/reble")).absolute()
    ops_peer = arguments.ops_peer.absolute() if arguments.ops_peer else None
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]}; choose from {', '.join(BENCHMARKS)}")
    if arguments.scale <= 0:
        parser.error("--scale must be more than 0")
    if arguments.repeats is not None and arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not binary.is_file():
        parser.error(f"there is no program at {binary}; run make, or set REBLE_BIN")
    if ops_peer and not ops_peer.is_file():
        parser.error(f"there is no program at {ops_peer}")
    settings = Settings(binary, ops_peer, arguments.scale, arguments.repeats, ROOT / "build/bench")
    return names, settings, arguments.chart.absolute()


def main() -> int:
    names, settings, svg = parse_arguments()
    results: dict[str, list[Row]] = {}
    for name in names:
        start = time.perf_counter()
        try:
            results[name] = BENCHMARKS[name](settings)
            print(f"{name}: done in {time.perf_counter() - start:.0f} s", file=sys.stderr)
        except BenchmarkError as error:
            print(f"{name}: {error}", file=sys.stderr)
        chart.record(settings, name, results.get(name, []))
    if results:
        print(markdown(results, settings.scale), flush=True)
    if any(row.bar for rows in results.values() for row in rows):
        chart.draw(settings, BENCHMARKS, svg)
        print(f"The chart is {svg}", file=sys.stderr)
    return 0 if results.keys() == set(names) else 1


if __name__ == "__main__":
    sys.exit(main())
