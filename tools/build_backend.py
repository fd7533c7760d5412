"""The PEP 517 backend behind `pip install .`: it runs `make wheel`.

Runs on the user's Python, with the standard library alone.
"""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# pip isolates a build through these, which would break every other Python that the build runs.
ISOLATION = {"PYTHONHOME", "PYTHONNOUSERSITE", "PYTHONPATH"}
# These say where the user wants reble, and must not redirect the toolchain's own packages.
DESTINATION = {"PIP_PREFIX", "PIP_REQUIRE_VIRTUALENV", "PIP_ROOT", "PIP_TARGET", "PIP_USER"}


class UnsupportedOperation(Exception):
    """PEP 517's way to decline a hook."""


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    if (sys.platform, platform.machine(), platform.libc_ver()[0]) != ("linux", "x86_64", "glibc"):
        sys.exit("reble-cpp builds only on Linux x86-64 with glibc.")
    if not shutil.which("make"):
        sys.exit("Building reble-cpp needs make. Install it, or install a built wheel.")
    env = {name: value for name, value in os.environ.items() if name not in ISOLATION | DESTINATION}
    with tempfile.TemporaryDirectory() as dist:
        command = ["make", "wheel", f"PYTHON={sys.executable}", f"DIST={dist}"]
        if subprocess.run(command, env=env).returncode != 0:
            sys.exit("make wheel failed; its output is above.")
        (wheel,) = Path(dist).iterdir()
        shutil.move(wheel, Path(wheel_directory) / wheel.name)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("reble-cpp has no source package: build a wheel from a checkout")
