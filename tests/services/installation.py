"""A new virtual environment outside the checkout, used as someone without the toolchain would."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import OFFLINE, ROOT, TIMEOUT_SECONDS

# Long enough to compile everything, should ccache have nothing.
INSTALL_TIMEOUT_SECONDS = 1800


def checked(*command: object, timeout: int = TIMEOUT_SECONDS, **options) -> str:
    """Run a command that must succeed, and return its standard output."""
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=timeout, **options
    )
    assert done.returncode == 0, f"{command} exited {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def toolchain(*arguments: str) -> Path:
    script = ROOT / "tools/toolchain.py"
    return Path(
        checked(sys.executable, script, *arguments, timeout=INSTALL_TIMEOUT_SECONDS).strip()
    )


def python(version: str) -> Path:
    return toolchain("--python", version) / "bin/python"


class Installation:
    def __init__(self, prefix: Path, interpreter: Path | str):
        self.prefix = prefix
        self.bin = prefix / "bin"
        self.path = f"{self.bin}:/usr/bin:/bin"
        self.forbidden = [toolchain().resolve(), ROOT]
        # The tests' own pip serves them all, which saves seconds each.
        checked(interpreter, "-m", "venv", "--without-pip", prefix)

    def install(self, *arguments: object) -> Installation:
        pip = [sys.executable, "-m", "pip", "--python", self.bin / "python"]
        env = {name: value for name, value in os.environ.items() if "CONDA" not in name}
        checked(
            *pip,
            *("install", "--no-compile", *arguments),
            cwd=self.prefix,
            env=env | {"PATH": self.path},
            timeout=INSTALL_TIMEOUT_SECONDS,
        )
        return self

    def run(self, folder: Path, *command: object, stdin: str = "", **env: str) -> str:
        """Run a command, and check that it and its children load only the installed libraries."""
        with tempfile.TemporaryDirectory() as home:
            env |= OFFLINE | {"PATH": self.path, "HOME": home, "USER": "ana", "LANG": "C.UTF-8"}
            env |= {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": f"{home}/loader"}
            output = checked(*command, cwd=folder, env=env, input=stdin)
            log = "".join(file.read_text() for file in Path(home).glob("loader.*"))
        loaded = {Path(name).resolve() for name in re.findall(r"calling init: (/.+)", log)}
        assert any(file.name == "libreble.so" for file in loaded)
        assert not [file for file in loaded if any(map(file.is_relative_to, self.forbidden))]
        return output
