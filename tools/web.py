#!/usr/bin/env python3
"""Builds, lints or formats the review page in `web/`, with a Node.js from the user's cache."""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import shutil
from pathlib import Path

from toolchain import PROJECT, ensure, run, with_node

WEB = PROJECT / "web"
ENTRIES = ["src/app.tsx", "src/graph/layout_worker.ts", "src/style.css"]
COPIED = ["src/index.html", "src/icon.svg"]
PINS = ["package.json", "package-lock.json", ".npmrc"]
NOTICES = "THIRD-PARTY.txt"


def tools() -> dict[str, str]:
    """Installs Node.js and the pinned packages, and returns an environment that finds them."""
    environment = with_node()

    def install(folder: Path) -> None:
        folder.mkdir()
        for name in PINS:
            shutil.copy(WEB / name, folder)
        run("npm", "ci", "--silent", "--prefix", folder, env=environment)

    packages = ensure("web", "".join((WEB / name).read_text() for name in PINS), install)
    link = WEB / "node_modules"
    link.unlink(missing_ok=True)
    link.symlink_to(packages / "node_modules")
    return environment | {"PATH": f"{link / '.bin'}{os.pathsep}{environment['PATH']}"}


def notices() -> str:
    """The licence of each package whose code is in the page."""
    texts = ["The review page holds code from these npm packages."]
    for path, package in json.loads((WEB / "package-lock.json").read_text())["packages"].items():
        if path and not package.get("dev") and (WEB / path).is_dir():
            licence = next(f for f in (WEB / path).iterdir() if f.name.upper().startswith("LICEN"))
            name = path.removeprefix("node_modules/")
            texts.append(f"{name} {package['version']}\n\n{licence.read_text().strip()}")
    return "\n\n\n".join(texts) + "\n"


def build(folder: Path) -> None:
    sources = [*sorted((WEB / "src").rglob("*.*")), *(WEB / name for name in PINS), Path(__file__)]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()
    stamp = folder.parent.parent / "web.sha256"
    if folder.is_dir() and stamp.exists() and stamp.read_text() == digest:
        return
    environment = tools()
    shutil.rmtree(folder, ignore_errors=True)
    options = ["--bundle", "--minify", "--entry-names=[name]", "--log-level=warning"]
    run("esbuild", *ENTRIES, *options, f"--outdir={folder}", env=environment)
    for name in COPIED:
        shutil.copy(name, folder)
    (folder / NOTICES).write_text(notices())
    stamp.write_text(digest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["build", "lint", "format"])
    parser.add_argument("build", nargs="?", type=Path, default=PROJECT / "build")
    arguments = parser.parse_args()
    folder = arguments.build.resolve() / "lib/web"
    os.chdir(WEB)
    if arguments.task == "build":
        build(folder)
    elif arguments.task == "format":
        run("biome", "check", "--write", env=tools())
    else:
        environment = tools()
        run("biome", "ci", "--error-on-warnings", env=environment)
        run("tsc", env=environment)


if __name__ == "__main__":
    main()
