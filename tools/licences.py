"""Collects the licence texts of the conda-forge packages whose code is in the wheel."""

from __future__ import annotations

import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from toolchain import install_conda

Package = dict[str, Any]

# Compiled in from their headers, so no library gives them away.
HEADER_ONLY = {"cli11", "cpp-httplib", "indicators", "nanobind", "nlohmann_json"}
# SQLite's "blessing" is a dedication to the public domain, and its package has no text.
NEEDS_NO_TEXT = {"blessing"}
# These packages have their licence's text only in a header.
TEXT_IN_HEADER = {"include/pugixml.hpp"}
GPL_3 = Path("COPYING3")


def installed(prefix: Path) -> list[Package]:
    return [json.loads(file.read_text()) for file in sorted(prefix.glob("conda-meta/*.json"))]


def unpacked(package: Package) -> Path:
    """The package's folder in the installer's download cache, which alone has most texts."""
    folder = Path(package["extracted_package_dir"])
    if (folder / "info").is_dir():
        return folder
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch) / "prefix"
        install_conda(prefix, ["{name} =={version} {build}".format_map(package)])
        fetched = next(other for other in installed(prefix) if other["name"] == package["name"])
        return Path(fetched["extracted_package_dir"])


def texts(package: Package) -> dict[Path, Path]:
    """Each text's file, by the name to give it."""
    root = unpacked(package)
    declared = root / "info/licenses"
    # Some declare nothing, or only a pointer to the text that they install.
    shared = [root / name for name in package["files"] if re.match(r"(?i)share/.*licen[cs]e", name)]
    shared += [root / name for name in TEXT_IN_HEADER.intersection(package["files"])]
    return {Path(file.name): file for file in shared} | {
        file.relative_to(declared): file for file in declared.rglob("*") if file.is_file()
    }


def write_licences(toolchain: Path, bundled: Iterable[Path], folder: Path) -> None:
    """`bundled` are the files in the wheel. Those that the toolchain lacks are our own."""
    names = {file.resolve().name for file in bundled}
    index = ["This wheel holds code from DuckDB, and from these conda-forge packages.", ""]
    shutil.copytree(toolchain / "share/duckdb/licences", folder / "duckdb")
    packages = {package["name"]: package for package in installed(toolchain)}
    for package in packages.values():
        shipped = (file for file in package["files"] if file.startswith("lib/lib"))
        if package["name"] not in HEADER_ONLY and names.isdisjoint(Path(f).name for f in shipped):
            continue
        found = texts(package)
        if not found and package["license"] not in NEEDS_NO_TEXT:
            sys.exit(f"The package {package['name']} has no licence text to put in the wheel.")
        if package["license"].startswith("GPL-3.0"):
            # GCC's packages have only the text of their exception, and the linker's has the rest.
            found[GPL_3] = texts(packages["ld_impl_linux-64"])[GPL_3]
        for name, file in found.items():
            target = folder / package["name"] / name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
        index.append("{name} {version} ({build}): {license}".format_map(package))
    (folder / "THIRD-PARTY.txt").write_text("\n".join(index) + "\n")
