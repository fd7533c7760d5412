"""Checks that a binary asks nothing of the system beyond what the wheel's tag promises."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from elf import read_elf

GLIBC = (2, 28)
PLATFORM = f"manylinux_{GLIBC[0]}_{GLIBC[1]}_x86_64"
# The part of the manylinux list that is glibc. The rest is too old for us, so it is bundled.
SYSTEM_LIBRARIES = {
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libm.so.6",
    "libpthread.so.0",
    "libresolv.so.2",
    "librt.so.1",
    "libutil.so.1",
}


def is_promised(version: str) -> bool:
    numbers = re.fullmatch(r"GLIBC_(\d+)\.(\d+)(\.\d+)?", version)
    return numbers is not None and (int(numbers[1]), int(numbers[2])) <= GLIBC


def violations(file: Path, bundled: Collection[str]) -> list[str]:
    elf = read_elf(file)
    wanted = [name for name in elf.needed if name not in bundled and name not in SYSTEM_LIBRARIES]
    wanted += [
        f"{version} of {library}"
        for library, versions in elf.versions.items()
        if library not in bundled
        for version in versions
        if not is_promised(version)
    ]
    return [f"{file.name} needs {what}, which {PLATFORM} does not promise" for what in wanted]
