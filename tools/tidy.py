"""Runs clang-tidy on every file of a GCC build, a unity file at a time.

Clang cannot read GCC's precompiled headers, so it gets one of its own.
"""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

HEAVY_HEADERS = ["nlohmann/json.hpp", "algorithm", "chrono", "filesystem", "format", "mutex"]
HEAVY_HEADERS += ["ranges", "set", "thread", "variant"]


def precompile(header: Path, includes: list[str], flags: list[str]) -> list[str]:
    header.write_text("".join(f"#include <{name}>\n" for name in includes))
    output = f"{header}.pch"
    options = ["-c", "-x", "c++-header", "-fpch-instantiate-templates", str(header), "-o", output]
    subprocess.run(["clang", *flags, *options], check=True)
    return [*flags, "-include-pch", output]


def check(file: Path, flags: list[str]) -> bool:
    command = ["clang-tidy", "--quiet", str(file), "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    commands = json.loads((build / "compile_commands.json").read_text())
    compiled = {Path(entry["file"]) for entry in commands}
    files = [Path(name).resolve() for name in sys.argv[2:]]
    files = files or sorted(file for file in compiled if "cmake_pch" not in file.name)

    words = {word for entry in commands for word in shlex.split(entry["command"])}
    prefix = os.environ["REBLE_TOOLCHAIN"]
    flags = ["-std=c++23", "-isystem", f"{prefix}/include"]
    flags += sorted(word for word in words if word.startswith("-I"))
    # The extension is compiled once per Python; the stable ABI's headers stand for all.
    extension = next(entry["command"] for entry in commands if "Py_LIMITED_API" in entry["command"])
    flags += [f"-isystem{to}" for by, to in pairwise(shlex.split(extension)) if by == "-isystem"]
    plain = precompile(build / "tidy.h", HEAVY_HEADERS, flags)
    tests = precompile(build / "tidy_tests.h", [*HEAVY_HEADERS, "gmock/gmock.h"], flags)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = list(pool.map(lambda f: check(f, tests if "unit" in f.parts else plain), files))
    print(f"clang-tidy: {sum(clean)} of {len(clean)} files clean")
    sys.exit(0 if all(clean) else 1)


if __name__ == "__main__":
    main()
