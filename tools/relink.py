"""Cuts binaries loose from the toolchain, so that they use the wheel's own libraries."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from elf import read_elf
from toolchain import run

STB_WEAK = 2
STB_GNU_UNIQUE = 10


def private_name(library: Path) -> str:
    """The loader keeps one library per name, and a Python process may hold another of this one."""
    stem, rest = library.name.split(".", 1)
    return f"{stem}-{hashlib.sha256(library.read_bytes()).hexdigest()[:8]}.{rest}"


def weaken_unique_symbols(file: Path) -> None:
    """The loader shares a unique symbol across the process, whatever its library is called.

    Our libstdc++ and the system's, which PyArrow loads, would then share their locale tables.
    """
    image = bytearray(file.read_bytes())
    for offset in read_elf(file).symbol_infos:
        if image[offset] >> 4 == STB_GNU_UNIQUE:
            image[offset] = STB_WEAK << 4 | image[offset] & 0xF
    file.write_bytes(image)


class Relinker:
    """Knows every library of the toolchain that `binaries` need, directly or not."""

    def __init__(self, toolchain: Path, binaries: Iterable[Path]) -> None:
        self._toolchain = toolchain
        self.private_names: dict[Path, str] = {}
        pending = list(binaries)
        while pending:
            for name in read_elf(pending.pop()).needed:
                library = toolchain / "lib" / name
                if library.exists() and library not in self.private_names:
                    self.private_names[library] = private_name(library)
                    pending.append(library)

    def copy(self, source: Path, target: Path, search: list[str]) -> None:
        """`search` lists where the libraries may be, relative to the target's folder."""
        elf = read_elf(source)
        content = source.read_bytes()
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(self._without_toolchain_path(content[: elf.end]))
        target.chmod(0o755)

        tools = self._toolchain / "bin"
        run(tools / "x86_64-conda-linux-gnu-strip", "--strip-unneeded", target)
        weaken_unique_symbols(target)
        edits = ["--force-rpath", "--set-rpath", ":".join(f"$ORIGIN/{path}" for path in search)]
        if source in self.private_names:
            edits += ["--set-soname", target.name]
        for library, name in self.private_names.items():
            if library.name in elf.needed:
                edits += ["--replace-needed", library.name, name]
        run(tools / "patchelf", *edits, target)

        # DuckDB reads an extension's version from the last bytes of its file.
        with target.open("ab") as stream:
            stream.write(content[elf.end :])

    def _without_toolchain_path(self, image: bytes) -> bytes:
        """OpenSSL and others look for settings and plug-ins there, and anyone might own it."""
        path = os.fsencode(self._toolchain)
        return image.replace(path, b"/nonexistent".ljust(len(path), b"_"))
