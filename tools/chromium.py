#!/usr/bin/env python3
"""Prints the path of a Chromium: the one on PATH, or else Debian's, unpacked into the cache folder.

Unpacking needs apt but not root, and changes nothing outside that folder.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from toolchain import ensure, run

PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser"]
PACKAGES = ["chromium-headless-shell", "fonts-dejavu-core"]
LAUNCHER = """#!/bin/sh
here=$(dirname "$0")
for folder in "$here"/usr/lib/*-linux-gnu "$here"/usr/lib/*-linux-gnu/pulseaudio "$here"/lib/*; do
  export LD_LIBRARY_PATH="$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
done
exec "$here/usr/lib/chromium/chromium-headless-shell" "$@"
"""


def unpack(folder: Path) -> None:
    """The packages, with those of their dependencies that the system lacks."""
    folder.mkdir()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        scratch.chmod(0o755)  # Under root, apt downloads as another user.
        for part in ("lists", "archives"):
            (scratch / part / "partial").mkdir(parents=True)
        settings = [f"Dir::State::Lists={scratch}/lists", f"Dir::Cache={scratch}"]
        apt = ["apt-get", "-qq", *(f"-o{each}" for each in [*settings, "Debug::NoLocking=1"])]
        run(*apt, "update")
        run(*apt, "install", "--download-only", "--no-install-recommends", *PACKAGES)
        with ThreadPoolExecutor() as pool:
            archives = scratch.glob("archives/*.deb")
            list(pool.map(lambda archive: run("dpkg", "--extract", archive, folder), archives))
    (folder / "chromium").write_text(LAUNCHER)
    (folder / "chromium").chmod(0o755)


def main() -> None:
    if found := next(filter(None, map(shutil.which, PROGRAMS)), None):
        print(found)
        return
    try:
        print(ensure("chromium", " ".join([*PACKAGES, LAUNCHER]), unpack) / "chromium")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Chromium is not on PATH, and apt cannot fetch Debian's: {error}")


if __name__ == "__main__":
    main()
