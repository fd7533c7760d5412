"""Cuts binaries loose from the toolchain, so that they use private copies of its libraries."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from elf import is_elf, read_elf
from toolchain import run

# Under the installation's prefix. Not in lib, which `pip install --target` throws away.
LIBRARIES = "libexec/reble-cpp"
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


def own_libraries(build: Path, folder: Path) -> dict[Path, Path]:
    """libreble and whatever the build put beside it, each with its place in `folder`."""
    files = sorted(file for file in (build / "lib").rglob("*") if file.is_file())
    return {file: folder / file.relative_to(build / "lib") for file in files}


class Relinker:
    """`needed` gives a place in `folder` to each library of the toolchain that `files` load."""

    def __init__(self, toolchain: Path, files: Iterable[Path], folder: Path) -> None:
        self._toolchain = toolchain
        self._folder = folder
        self.needed: dict[Path, Path] = {}
        pending = list(filter(is_elf, files))
        while pending:
            for name in read_elf(pending.pop()).needed:
                library = toolchain / "lib" / name
                if library.exists() and library not in self.needed:
                    self.needed[library] = folder / private_name(library)
                    pending.append(library)

    def copy(self, source: Path, target: Path, installed: Sequence[str] = ()) -> None:
        """`installed` lists further paths from the target's folder to the libraries."""
        target.parent.mkdir(parents=True, exist_ok=True)
        # A running process may have the old file mapped.
        draft = target.with_name(f"{target.name}.draft")
        if is_elf(source):
            self._relink(source, draft, [os.path.relpath(self._folder, target.parent), *installed])
        else:
            shutil.copy(source, draft)
        draft.replace(target)

    def _relink(self, source: Path, target: Path, search: list[str]) -> None:
        elf = read_elf(source)
        target.write_bytes(self._without_toolchain_path(source.read_bytes()))
        target.chmod(0o755)

        tools = self._toolchain / "bin"
        run(tools / "x86_64-conda-linux-gnu-strip", "--strip-unneeded", target)
        weaken_unique_symbols(target)
        edits = ["--force-rpath", "--set-rpath", ":".join(f"$ORIGIN/{path}" for path in search)]
        if source in self.needed:
            edits += ["--set-soname", self.needed[source].name]
        for library, private in self.needed.items():
            if library.name in elf.needed:
                edits += ["--replace-needed", library.name, private.name]
        run(tools / "patchelf", *edits, target)

    def _without_toolchain_path(self, image: bytes) -> bytes:
        """OpenSSL and others look for settings and plug-ins there, and anyone might own it."""
        path = os.fsencode(self._toolchain)
        return image.replace(path, b"/nonexistent".ljust(len(path), b"_"))
