"""Small warehouses, kept as archives for later versions to open. Here: branches and migrations.

Iceberg's metadata holds absolute paths. These start with /proc/self/cwd, which Linux resolves to
the reader's current folder, so the archive works wherever it is unpacked and no byte is rewritten.
"""

from __future__ import annotations

import gzip
import io
import json
import re
import socket
import sys
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, closing, contextmanager
from pathlib import Path

import fastavro
import pyarrow.parquet as pq
from harness import ROOT, TIMEOUT_SECONDS, Project
from migrating import sql_revision
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import ForbiddenError

RECORDED = Path(__file__).parent / "recorded"
WAREHOUSE = "file:///proc/self/cwd/lake/warehouse"
COPY = ["copy", "raw_events", "event_archive", "--batch-rows", "1", "--checkpoint", "copy.json"]
# The long life keeps the open branches from expiring on any date on which a test may run.
CONFIG = """\
version: 1
warehouse:
  catalog: null
branching: {git_sync: false, ttl_days: 100000}
"""
SQLITE = {"type": "sql", "uri": "sqlite:///../lake/catalog.db", "warehouse": WAREHOUSE}


class Checkout(Project):
    """Its commands run in the folder that holds the warehouse, and the checkouts beside it."""

    def cli(self, *args: object, **options):
        return super().cli("--config", self.root / "reble.yml", *args, cwd=self.folder, **options)

    def use_catalog(self, catalog: dict[str, str]) -> None:
        file = self.root / "reble.yml"
        text = file.read_text() if file.exists() else CONFIG
        file.write_text(re.sub("(?<=catalog: ).*", json.dumps(catalog), text))

    def fork(self, name: str) -> Checkout:
        return Checkout(self.folder, self.copy(name).root.name)


def archives(kind: str = "warehouse") -> list[Path]:
    return sorted(RECORDED.glob(f"{kind}-*.tar.xz"))


@contextmanager
def unpacked(archive: Path, folder: Path) -> Iterator[Checkout]:
    """The checkout `main`. Inside the block, PyIceberg finds the files too."""
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    with chdir(folder), closing(Checkout(folder, "main")) as main:
        yield main


@contextmanager
def without_transactions(checkout: Checkout, on_commit: Callable[[str], None]) -> Iterator[None]:
    """Serves the catalog over REST, one table to a commit, so that work can be cut off part way."""
    sys.path.append(str(ROOT / "tests/python"))
    from rest_server import serve_catalog

    class Watched(SqlCatalog):
        def commit_table(self, table, requirements, updates):
            on_commit(table.name()[-1])
            return super().commit_table(table, requirements, updates)

    catalog = Watched("reble", uri=f"sqlite:///{checkout.catalog_file}", warehouse=WAREHOUSE)
    with serve_catalog(catalog) as client:
        checkout.use_catalog({"type": "rest", "uri": client.uri})
        yield
    checkout.use_catalog(SQLITE)
    catalog.engine.dispose()


def build_main(main: Checkout) -> None:
    main.use_catalog(SQLITE)
    for table, text in {
        "raw_orders": "id,amount,memo\n1,10,first\n2,20,second\n3,30,third\n",
        "raw_stores": "id\n1\n2\n3\n",
        "raw_events": "id\n1\n2\n3\n4\n",
    }.items():
        main.reble("load", table, main.write(f"{table}.csv", text))
    sql_revision(main, "0001_notes", "CREATE TABLE notes (id int); INSERT INTO notes VALUES (7);")
    sql_revision(main, "0002_drops", "ALTER TABLE raw_orders DROP COLUMN memo; DROP TABLE notes;")
    main.reble("schema", "migrate")
    main.model("orders", "select id, amount from raw_orders where amount > 20", key="id")
    main.model("totals", "select sum(amount)::bigint as total from orders")
    main.model("stores", "select id from raw_stores", kind="incremental", key="id")
    main.model("store_count", "select count(*) as n from stores")
    main.publish()

    sql_revision(main, "0003_city", "ALTER TABLE raw_stores ADD COLUMN city string;")
    main.edit("orders", "> 20", "> 10")
    main.reble("run", "--change-set", "more-orders")
    main.reble("promote", "--change-set", "more-orders")


def open_branches(main: Checkout) -> None:
    fix = main.fork("fix")
    fix.model("orders", "select id, amount, amount * 2 as doubled from raw_orders", key="id")
    fix.model("largest", "select max(doubled) as doubled from orders")
    fix.reble("run", "--change-set", "fix")

    rename = main.fork("rename")
    sql_revision(rename, "0004_cents", "ALTER TABLE raw_orders RENAME COLUMN amount TO cents;")
    rename.model("orders", "select id, cents as amount from raw_orders where cents > 10", key="id")
    rename.reble("run", "--change-set", "rename")


def cut_off_a_promote(main: Checkout) -> None:
    def refuse_the_second_table(table: str) -> None:
        if table == "store_count":
            raise ForbiddenError("not now")

    cut = main.fork("cut")
    cut.edit("stores", "raw_stores", "raw_stores where id > 1")
    cut.reble("run", "--change-set", "cut")
    with without_transactions(cut, refuse_the_second_table):
        assert not cut.reble("promote", "--change-set", "cut", code=None)["ok"]
    assert (main.values("stores"), main.values("store_count")) == ([2, 3], [3])


def cut_off_a_copy(main: Checkout) -> None:
    def kill_after_two_batches(_table: str) -> None:
        if main.has_table("event_archive") and len(main.table("event_archive").snapshots()) == 3:
            process.kill()
            raise ForbiddenError("killed")

    with without_transactions(main, kill_after_two_batches):
        process = main.start("--config", "main/reble.yml", *COPY, cwd=main.folder)
        output = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode < 0, output


STEPS = (build_main, open_branches, cut_off_a_promote, cut_off_a_copy)


def files_to_keep(main: Checkout) -> list[Path]:
    """All but caches, and the state tables' earlier metadata, whose leases name this machine."""
    states = filter(main.has_table, ("default._reble_state", "_iceberg_ops._reble_state"))
    current = {Path(main.table(state).metadata_location).name for state in states}
    return [
        file
        for file in sorted(main.folder.rglob("*"))
        if file.is_file()
        and not {".reble", "home"} & set(file.relative_to(main.folder).parts)
        and not (file.match("_reble_state*/metadata/*.metadata.json") and file.name not in current)
    ]


def readable(name: Path, content: bytes) -> str:
    """All the text that a file holds, however it is packed."""
    if name.suffix == ".avro":
        reader = fastavro.reader(io.BytesIO(content))
        return f"{reader.metadata} {list(reader)}"
    if name.suffix == ".parquet":
        return str(pq.read_table(io.BytesIO(content)).to_pydict())
    return (gzip.decompress(content) if ".gz" in name.suffixes else content).decode(errors="ignore")


def write_archive(archive: Path, folder: Path, steps: Iterable[Callable[[Checkout], None]]) -> None:
    with chdir(folder), closing(Checkout(folder, "main")) as main:
        for step in steps:
            step(main)
        files = {file.relative_to(folder): file.read_bytes() for file in files_to_keep(main)}
    own = (folder, ROOT, Path.home(), socket.gethostname())
    private = "|".join(re.escape(str(each)) for each in own)
    for name, content in files.items():
        found = re.search(rf"(?<!\w)({private})(?!\w)", readable(name, content))
        assert not found, f"{name} holds {found[0]}"
    with tarfile.open(archive, "w:xz") as packed:
        for name, content in files.items():
            # A new entry has no owner and no time.
            entry = tarfile.TarInfo(str(name))
            entry.size = len(content)
            packed.addfile(entry, io.BytesIO(content))
