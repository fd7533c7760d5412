"""Puts the extension module in build/python, with private libraries as in the wheel.

With the toolchain's own, it could not be imported after PyArrow has loaded an older libstdc++.
"""

from __future__ import annotations

import sys
from pathlib import Path

from relink import LIBRARIES, Relinker, own_libraries
from toolchain import compiler


def main() -> None:
    build, module = map(Path, sys.argv[1:])
    libraries = build / "python" / LIBRARIES
    places = {module: build / "python/reble" / module.name} | own_libraries(build, libraries)
    relinker = Relinker(compiler(), places, libraries)
    for source, target in (places | relinker.needed).items():
        if not target.exists() or target.stat().st_mtime < source.stat().st_mtime:
            relinker.copy(source, target)
    # The build goes by this file's time.
    places[module].touch()


if __name__ == "__main__":
    main()
