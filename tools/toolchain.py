#!/usr/bin/env python3
"""Installs one part of the pinned toolchain into the user's cache folder and prints its path.

Each part's folder is named after a hash of its pins, so clones share it and a changed pin
gets a new one. Runs on the system's Python, with the standard library and pip alone.
"""

from __future__ import annotations

import argparse
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
RATTLER = "py-rattler==0.26.0"
NODE = "nodejs=26"
# DuckDB's makers publish its library on npm, and its headers in the source package on PyPI.
DUCKDB_LIBRARY = "@duckdb/node-bindings-linux-x64@2.0.0-r.1"
DUCKDB_LIBRARY_SHA256 = "2f9b6e86ad150db10be37ba9488840ef80d13e5bc19cc9c38a67f0969ef3e556"
DUCKDB_SOURCE = "duckdb==2.0.0"
DUCKDB_SOURCE_SHA256 = "09de511ef0dc76a5213e8d3d87a8b89bb4d3e8a6fe73a9f60dc001269946b44f"

RATTLER_INSTALL = """
import asyncio, os, sys
from rattler import VirtualPackage, install, solve
async def main():
    records = await solve(["conda-forge"], sys.argv[2:], virtual_packages=VirtualPackage.detect())
    await install(records, sys.argv[1], show_progress=False)
asyncio.run(main())
# Its threads often abort the interpreter while that shuts down.
os._exit(0)
"""


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reble-cpp"


def run(*command: str | Path, env: dict[str, str] | None = None) -> None:
    # Standard output carries only the resulting path.
    subprocess.run([str(word) for word in command], check=True, stdout=sys.stderr, env=env)


def ensure(name: str, pins: str, build: Callable[[Path], None]) -> Path:
    folder = cache_folder() / f"{name}-{hashlib.sha256(pins.encode()).hexdigest()[:12]}"
    finished = folder / ".finished"
    if finished.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            print(f"Installing {name} into {folder} (once)", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            finished.touch()
    return folder


def conda_specs() -> list[str]:
    dependencies = (PROJECT / "environment.yml").read_text().split("dependencies:")[1]
    lines = (line.strip() for line in dependencies.splitlines())
    return [line[2:] for line in lines if line.startswith("- ")]


def python_with_pip(scratch: Path) -> Path:
    probe = subprocess.run([sys.executable, "-m", "pip", "--version"], capture_output=True)
    if probe.returncode == 0:
        return Path(sys.executable)
    if subprocess.run([sys.executable, "-m", "venv", scratch], capture_output=True).returncode:
        sys.exit("This Python has neither pip nor venv. Install python3-pip, or micromamba.")
    return scratch / "bin/python"


def install_conda(folder: Path, specs: list[str]) -> None:
    if shutil.which("micromamba"):
        run("micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *specs)
        return
    with tempfile.TemporaryDirectory() as scratch:
        python = python_with_pip(Path(scratch) / "venv")
        library = f"{scratch}/lib"
        run(python, "-m", "pip", "install", "-q", "--target", library, RATTLER)
        env = {**os.environ, "PYTHONPATH": library}
        run(python, "-c", RATTLER_INSTALL, folder, *specs, env=env)


def with_node() -> dict[str, str]:
    """Installs Node.js, and returns an environment that finds it."""
    node = ensure("node", NODE, lambda folder: install_conda(folder, [NODE]))
    return {**os.environ, "PATH": f"{node / 'bin'}{os.pathsep}{os.environ['PATH']}"}


def unpack(archive_file: Path, place_of: Callable[[str], Path | None]) -> None:
    with tarfile.open(archive_file) as archive:
        for member in archive:
            place = place_of(member.name) if member.isfile() else None
            if place and (content := archive.extractfile(member)):
                place.parent.mkdir(parents=True, exist_ok=True)
                place.write_bytes(content.read())


def install_duckdb_library(prefix: Path, scratch: Path) -> None:
    run("npm", "pack", "--silent", "--pack-destination", scratch, DUCKDB_LIBRARY, env=with_node())
    (package,) = scratch.glob("*.tgz")
    if hashlib.sha256(package.read_bytes()).hexdigest() != DUCKDB_LIBRARY_SHA256:
        sys.exit(f"{DUCKDB_LIBRARY} does not have the pinned checksum.")
    unpack(package, {"package/libduckdb.so": prefix / "lib/libduckdb.so"}.get)


def install_duckdb_headers(prefix: Path, scratch: Path) -> None:
    def place_of(name: str) -> Path | None:
        inside = name.partition("/external/duckdb/")[2]
        if inside.startswith("src/include/"):
            return prefix / inside.removeprefix("src/")
        is_licence = Path(inside).name.upper().startswith(("LICENSE", "COPYING", "NOTICE"))
        return prefix / "share/duckdb/licences" / inside if is_licence else None

    pinned = scratch / "source.txt"
    pinned.write_text(f"{DUCKDB_SOURCE} --hash=sha256:{DUCKDB_SOURCE_SHA256}\n")
    options = ["-q", "--no-deps", "--no-binary", "duckdb", "-d", str(scratch), "-r", str(pinned)]
    run(prefix / "bin/python", "-m", "pip", "download", *options)
    unpack(next(scratch.glob("*.tar.gz")), place_of)


def compiler() -> Path:
    def build(folder: Path) -> None:
        install_conda(folder, conda_specs())
        with tempfile.TemporaryDirectory() as scratch:
            install_duckdb_library(folder, Path(scratch))
            install_duckdb_headers(folder, Path(scratch))

    pins = [*conda_specs(), DUCKDB_LIBRARY_SHA256, DUCKDB_SOURCE_SHA256]
    return ensure("toolchain", " ".join(pins), build)


def python_environment(requirements: Path) -> Path:
    prefix = compiler()

    def build(folder: Path) -> None:
        run(prefix / "bin/python", "-m", "venv", folder)
        run(folder / "bin/python", "-m", "pip", "install", "-q", "-r", requirements)

    return ensure(requirements.stem, f"{prefix} {requirements.read_text()}", build)


def interpreter(version: str) -> Path:
    """A Python other than the toolchain's, for its headers or to try the wheel on."""
    spec = f"python={version}"
    return ensure(f"python{version}", spec, lambda folder: install_conda(folder, [spec]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    part = parser.add_mutually_exclusive_group()
    part.add_argument(
        "requirements",
        nargs="?",
        type=Path,
        help="a pip requirements file to make a Python environment from; default: the compiler",
    )
    part.add_argument("--python", metavar="3.N", help="a bare Python of that version")
    arguments = parser.parse_args()
    if arguments.python:
        print(interpreter(arguments.python))
    elif arguments.requirements:
        print(python_environment(arguments.requirements))
    else:
        print(compiler())


if __name__ == "__main__":
    main()
