"""Runs the libFuzzer targets, seeded from the Iceberg tables and models in the given folders."""

from __future__ import annotations

import argparse
import hashlib
import io
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fastavro
from fuzz_seeds import TEXTS, avro_data_files
from pyroaring import BitMap64

TARGETS = sorted(file.stem for file in (Path(__file__).parents[1] / "tests/fuzz").glob("*.cpp"))


def uncompressed(avro: bytes) -> bytes:
    # A mutation of compressed bytes never reaches the records.
    reader = fastavro.reader(io.BytesIO(avro))
    output = io.BytesIO()
    fastavro.writer(output, reader.writer_schema, list(reader)[:3])
    return output.getvalue()


def seeds(folders: list[Path]) -> Iterator[tuple[str, bytes]]:
    yield from ((target, text.encode()) for target, texts in TEXTS.items() for text in texts)
    yield from (("avro_rows", file) for file in avro_data_files())
    for rows in ([], [1, 5, 1 << 33], range(100, 90_000), range(0, 10_000, 2)):
        bitmap = BitMap64(rows)
        bitmap.run_optimize()
        yield "deletion_vector", bitmap.serialize()
    for path in (path for folder in folders for path in folder.rglob("*")):
        if path.name.endswith(".metadata.json"):
            yield "metadata", path.read_bytes()
        elif path.suffix == ".avro":
            target = "manifest_list" if path.name.startswith("snap-") else "manifest"
            yield target, path.read_bytes()
            yield target, uncompressed(path.read_bytes())


def fuzz(build: Path, target: str, seconds: int) -> bool:
    options = [f"-max_total_time={seconds}", "-timeout=60", f"-artifact_prefix={build}/{target}-"]
    command = [f"{build}/bin/fuzz_{target}", *options, f"{build}/corpus/{target}"]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    lines = [line for line in result.stderr.splitlines() if not line.startswith("#")]
    print(f"{target}:", *lines[-1 if result.returncode == 0 else -60 :], sep="\n  ", flush=True)
    return result.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", choices=TARGETS, action="append")
    arguments = parser.parse_args()
    for target, seed in seeds(arguments.folders):
        corpus = arguments.build / "corpus" / target
        corpus.mkdir(parents=True, exist_ok=True)
        (corpus / hashlib.sha256(seed).hexdigest()).write_bytes(seed)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        targets = arguments.only or TARGETS
        clean = list(pool.map(lambda name: fuzz(arguments.build, name, arguments.seconds), targets))
    sys.exit(0 if all(clean) else 1)


if __name__ == "__main__":
    main()
