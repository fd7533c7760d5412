"""The Python tool, in either of its read modes: `arrow` loads tables whole, `auto` streams them."""

from functools import cache
from pathlib import Path

from bench.process import BenchmarkError, Finished, run
from bench.project import Project
from bench.settings import Settings, installed

NAME = "Python reble"
LOAD_ICEBERG = """
import duckdb
duckdb.connect(config={"autoinstall_known_extensions": False}).execute("load iceberg")
"""


class Peer(Project):
    def reble(self, *arguments: str) -> Finished:
        done = super().reble(*arguments)
        if "iceberg_scan failed" in done.output:
            raise BenchmarkError(f"{NAME} could not stream a table in {self.folder}")
        return done

    def first_run(self) -> Finished:
        # Without git history to compare with, it finds nothing to build.
        return self.reble("run", "--force")

    def refresh(self) -> Finished:
        # It writes straight to main, which saves it a promote. Under the change-set that built
        # them, it would skip stale models because their SQL is the same.
        return self.reble("run", "--refresh", "--change-set", "main")


def project(settings: Settings, folder: Path, read_mode: str = "arrow") -> Peer:
    variables = {"REBLE_ENGINES__DUCKDB__READ_MODE": read_mode, "HOME": str(_home(settings))}
    return Peer(installed("peer") / "bin/reble", folder, variables)


@cache
def read_modes(settings: Settings) -> tuple[str, ...]:
    """`auto` only if DuckDB's iceberg extension loads: else the tool would try to download it."""
    home = _home(settings)
    try:
        run([installed("peer") / "bin/python", "-c", LOAD_ICEBERG], home, {"HOME": str(home)})
    except BenchmarkError:
        return ("arrow",)
    return ("arrow", "auto")


def _home(settings: Settings) -> Path:
    """A home folder in which DuckDB finds the extensions that came from PyPI."""
    environment = installed("peer")

    def link_extensions(home: Path) -> None:
        for file in environment.glob("lib/*/site-packages/*/extensions/v*/*.duckdb_extension"):
            folder = home / ".duckdb/extensions" / file.parent.name / "linux_amd64"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / file.name).symlink_to(file)

    return settings.cached("peer-home", str(environment), link_extensions)
