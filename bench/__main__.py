"""Runs the benchmarks and prints their figures as a Markdown table."""

import argparse
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench import big, branch, deletes, migrations, planning, status
from bench.process import BenchmarkError
from bench.report import Row, markdown
from bench.settings import Settings

ROOT = Path(__file__).resolve().parent.parent

BENCHMARKS: dict[str, Callable[[Settings], list[Row]]] = {
    "big": big.measure,
    "branch": branch.measure,
    "status": status.measure,
    "planning": planning.measure,
    "deletes": deletes.measure,
    "migrations": migrations.measure,
}


def parse_arguments() -> tuple[list[str], Settings]:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="REBLE_BIN names the program; the default is build/bin/reble. Exits 1 if a "
        "command fails or gives a wrong answer. A missed target shows only in the table.",
    )
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default: all")
    parser.add_argument("--peer", type=Path, help="the Python reble, which status compares with")
    parser.add_argument(
        "--ops-peer",
        type=Path,
        help="the Python iceberg-ops, which migrations compares with; default: a stand-in",
    )
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the input sizes")
    arguments = parser.parse_intermixed_args()

    names = arguments.names or list(BENCHMARKS)
    binary = Path(os.environ.get("REBLE_BIN", ROOT / "build/bin/reble")).absolute()
    peer = arguments.peer.absolute() if arguments.peer else None
    ops_peer = arguments.ops_peer.absolute() if arguments.ops_peer else None
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]}; choose from {', '.join(BENCHMARKS)}")
    if arguments.scale <= 0:
        parser.error("--scale must be more than 0")
    if not binary.is_file():
        parser.error(f"there is no program at {binary}; run make, or set REBLE_BIN")
    if "status" in names and not (peer and peer.is_file()):
        parser.error("status needs --peer, the path of the Python reble")
    if ops_peer and not ops_peer.is_file():
        parser.error(f"there is no program at {ops_peer}")
    return names, Settings(binary, peer, ops_peer, arguments.scale, ROOT / "build/bench")


def main() -> int:
    names, settings = parse_arguments()
    results: dict[str, list[Row]] = {}
    for name in names:
        start = time.perf_counter()
        try:
            results[name] = BENCHMARKS[name](settings)
            print(f"{name}: done in {time.perf_counter() - start:.0f} s", file=sys.stderr)
        except BenchmarkError as error:
            print(f"{name}: {error}", file=sys.stderr)
    if results:
        print(markdown(results, settings.scale))
    return 0 if results.keys() == set(names) else 1


if __name__ == "__main__":
    sys.exit(main())
