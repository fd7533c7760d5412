"""Reads what the wheel needs to know of an ELF file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile

SYMBOL_BYTES = 24
SYMBOL_INFO_OFFSET = 4


@dataclass(frozen=True)
class Elf:
    needed: list[str]
    # The symbol versions that it asks of each library, such as GLIBC_2.17.
    versions: dict[str, list[str]]
    # Where in the file each dynamic symbol has its binding and type.
    symbol_infos: range


def is_elf(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(4) == b"\x7fELF"


def read_elf(file: Path) -> Elf:
    with file.open("rb") as stream:
        elf = ELFFile(stream)
        dynamic = elf.get_section_by_name(".dynamic")
        symbols = elf.get_section_by_name(".dynsym")
        start = symbols["sh_offset"] + SYMBOL_INFO_OFFSET
        return Elf(
            needed=[tag.needed for tag in dynamic.iter_tags("DT_NEEDED")],
            versions={
                library.name: [version.name for version in versions]
                for section in elf.iter_sections("SHT_GNU_verneed")
                for library, versions in section.iter_versions()
            },
            symbol_infos=range(start, symbols["sh_offset"] + symbols["sh_size"], SYMBOL_BYTES),
        )
