"""The wheel that `make wheel` left in dist/, and the build that pip starts from a git URL."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import duckdb
import pytest
import requests
from harness import OFFLINE, ROOT
from installation import INSTALL_TIMEOUT_SECONDS, Installation, checked, python, toolchain
from pyiceberg.catalog.sql import SqlCatalog

PROGRAMS = ["reble", "reble-mcp", "iceberg-ops"]
EXTRAS = "aws bigquery contracts dbt dev dynamodb glue hive mcp polaris postgres rest s3tables"
EXTRAS += " spark sqlite transforms spark-connect dialects"

SQL_REVISION = """\
-- upgrade
CREATE TABLE notes (id bigint, body string);
INSERT INTO notes VALUES (1, 'first');
"""

PYTHON_REVISION = """\
import pyarrow as pa
from iceberg_ops.migration import BaseMigration
from pyiceberg.transforms import BucketTransform

class Migration(BaseMigration):
    version = "0001"
    description = "create orders"

    def upgrade(self, ctx):
        schema = pa.schema([("order_id", pa.int64()), ("order_total", pa.float64())])
        ctx.create_table_if_not_exists("orders", schema)
        ctx.update_partition_spec("orders", [("order_id", BucketTransform(2), "bucket")])
        ctx.load_table("orders").append(pa.table([[1], [9.5]], schema=schema))

    def downgrade(self, ctx):
        ctx.drop_table_if_exists("orders")
"""

CONTRACT = """\
columns:
  - {name: order_id, type: long}
  - {name: order_amount, type: double}
  - {name: status, type: string}
"""

# Each library formats numbers and throws, which goes through its libstdc++'s shared state.
USES = {
    "reble": """
from reble.core import Reble
from reble.errors import RebleError
assert Reble().query("select count(*) > 0 from raw_orders")["data"]["rows"] == [[True]]
with raises(RebleError): Reble().query("select 'x'::int")
""",
    "others": """
import duckdb, pyarrow, pyarrow.compute
assert "1.5" in str(pyarrow.array([1.5]))
assert pyarrow.compute.strftime(pyarrow.array([0], "timestamp[s]"), "%Y").to_pylist() == ["1970"]
with raises(pyarrow.ArrowInvalid): pyarrow.array(["x"]).cast("int32")
assert duckdb.sql("select 1.5::double::text").fetchall() == [("1.5",)]
with raises(duckdb.Error): duckdb.sql("select 'x'::int").fetchall()
""",
    "global libstdc++": "import ctypes; ctypes.CDLL('libstdc++.so.6', ctypes.RTLD_GLOBAL)",
}


@pytest.fixture(scope="module")
def wheel() -> Path:
    wheels = list(ROOT.glob("dist/*.whl"))
    assert len(wheels) == 1, "run make wheel"
    return wheels[0]


@pytest.fixture(scope="module")
def with_sqlite(wheel, tmp_path_factory) -> Installation:
    """On the machine's own Python if that will do: conda's would bring its own libstdc++."""
    recent = checked("python3", "-c", "import sys; print(sys.version_info >= (3, 10))")
    interpreter = "python3" if recent.strip() == "True" else python("3.11")
    return Installation(tmp_path_factory.mktemp("venv"), interpreter).install(f"{wheel}[sqlite]")


@pytest.fixture(scope="module")
def duckdb_folder(with_sqlite, tmp_path_factory) -> Path:
    """Apart from the environment, which must hold nothing but the extra."""
    folder = tmp_path_factory.mktemp("duckdb")
    with_sqlite.install("--target", folder, f"duckdb=={duckdb.__version__}")
    return folder


def walk_the_loop(installed: Installation, folder: Path, *reble: object) -> None:
    def rows(sql: str) -> list:
        reply = installed.run(folder, *reble, "--json", "query", "--branch", "main", sql)
        return json.loads(reply)["data"]["rows"]

    folder.mkdir()
    for command in (["init", "--example"], ["run"], ["promote"]):
        installed.run(folder, *reble, *command)
    assert rows("select count(*) > 0 from daily_revenue") == [[True]]

    installed.run(folder, *reble, "schema", "revision", "-m", "add notes")
    (folder / "migrations/0001_add_notes.sql").write_text(SQL_REVISION)
    installed.run(folder, *reble, "schema", "migrate")
    assert rows("select * from notes") == [[1, "first"]]


def check_everything_works(installed: Installation, folder: Path) -> None:
    for program in PROGRAMS:
        assert (installed.bin / program).read_bytes().startswith(b"\x7fELF")
    walk_the_loop(installed, folder, "reble")
    assert installed.run(folder, "iceberg-ops", "--version").startswith("iceberg-ops ")
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}) + "\n"
    assert json.loads(installed.run(folder, "reble-mcp", stdin=ping))["result"] == {}
    serve = [installed.bin / "reble", "serve", "--port", "0", "--json"]
    with subprocess.Popen(serve, cwd=folder, env=OFFLINE, stdout=subprocess.PIPE) as server:
        ready = json.loads(server.stdout.readline())
        headers = {"Authorization": f"Bearer {ready['token']}"}
        script = requests.get(f"{ready['uri']}/app.js")
        log = requests.post(f"{ready['uri']}/api/promotes", json={}, headers=headers)
        server.terminate()
    assert "What was edited?" in script.text and log.json()["data"]["promotes"]

    versions = (
        "import importlib.metadata as m, reble; print(m.version('reble-cpp'), reble.__version__)"
    )
    version = installed.run(folder, "reble", "--version").split()[-1]
    assert installed.run(folder, "python", "-c", versions).split() == [version, version]


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.13"])
def test_the_wheel_needs_nothing_else(wheel, version, tmp_path):
    installed = Installation(tmp_path / "venv", python(version))
    installed.install("--no-index", f"{wheel}[mcp]")
    check_everything_works(installed, tmp_path / "project")


def test_pip_builds_it_from_a_git_url(tmp_path):
    # A commit of the files as they are now, which HEAD need not be.
    source = tmp_path / "source"
    listed = checked(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    )
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "-m", "Start"]):
        checked(*git, *command, cwd=source)

    installed = Installation(tmp_path / "venv", python("3.10")).install(f"git+{source.as_uri()}")
    shutil.rmtree(source)
    check_everything_works(installed, tmp_path / "project")


def test_it_works_in_a_target_folder_on_the_oldest_glibc(wheel, tmp_path):
    target = tmp_path / "target"
    installed = Installation(tmp_path / "venv", python("3.13"))
    installed.install("--no-index", "--target", target, wheel)
    script = "import reble; print(reble.__version__)"
    assert installed.run(tmp_path, "python", "-c", script, PYTHONPATH=str(target)).strip()

    glibc = tmp_path / "glibc"
    sysroot = toolchain() / "x86_64-conda-linux-gnu/sysroot/lib64"
    shutil.copytree(sysroot, glibc, ignore=shutil.ignore_patterns("*.a", "gconv", "locale"))
    loader = [glibc / "ld-2.28.so", "--inhibit-cache", "--library-path", glibc]
    walk_the_loop(installed, tmp_path / "project", *loader, target / "bin/reble")


def test_it_is_under_80_megabytes(wheel):
    assert wheel.stat().st_size < 80_000_000


def test_it_carries_its_libraries_licences(wheel):
    with zipfile.ZipFile(wheel) as archive:
        texts = [archive.read(name) for name in archive.namelist() if "/licenses/" in name]
    for phrase in (
        b"Stichting DuckDB",
        b"GCC RUNTIME LIBRARY EXCEPTION",
        b"Wenzel Jakob",
        b"yhirose",
        b"Arseny Kapoulkine",
        b"The simdutf authors",
        b"Chris Pettitt",
    ):
        assert any(phrase in text for text in texts)


def test_the_extras_resolve_together(wheel):
    # Against the tests' own environment, which has PySpark: pip would download it to read it.
    pip = [sys.executable, "-m", "pip", "install", "--dry-run", "--quiet", "--report", "-"]
    done = subprocess.run(
        [*pip, f"{wheel}[{','.join(EXTRAS.split())}]"],
        capture_output=True,
        text=True,
        timeout=INSTALL_TIMEOUT_SECONDS,
    )
    assert done.returncode == 0, done.stderr
    packages = {
        item["metadata"]["name"]: item["metadata"] for item in json.loads(done.stdout)["install"]
    }
    # pip only warns of an extra that does not exist, ours or PyIceberg's.
    assert "does not provide the extra" not in done.stderr
    assert sorted(packages["reble-cpp"]["provides_extra"]) == sorted(EXTRAS.split())
    assert "google-cloud-bigquery" in packages


def test_a_dbt_project_needs_only_the_dbt_extra(wheel, tmp_path):
    installed = Installation(tmp_path / "venv", python("3.10")).install(f"{wheel}[dbt]")
    project = tmp_path / "shop"
    (project / "models").mkdir(parents=True)
    (project / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    (project / "models/part.sql").write_text("""select {{ dbt.split_part("'a/b'", "'/'", 2) }} p""")

    for command in ("init", "run", "promote"):
        installed.run(project, "reble", command)

    reply = installed.run(project, "reble", "--json", "query", "--branch", "main", "from part")
    assert json.loads(reply)["data"]["rows"] == [["b"]]


def test_python_revisions_need_only_the_sqlite_extra(with_sqlite, tmp_path):
    def ops(*arguments: str) -> str:
        catalog = "--catalog sqlite --db-path demo.db --warehouse warehouse --namespace sales"
        return with_sqlite.run(tmp_path, "iceberg-ops", *catalog.split(), *arguments)

    def orders() -> list[dict]:
        catalog = SqlCatalog("local", uri=f"sqlite:///{tmp_path}/demo.db")
        try:
            return catalog.load_table("sales.orders").scan().to_arrow().to_pylist()
        finally:
            catalog.engine.dispose()

    with_sqlite.run(tmp_path, "iceberg-ops", "init")
    with_sqlite.run(tmp_path, "iceberg-ops", "revision", "-m", "create orders")
    (skeleton,) = tmp_path.glob("migrations/0001_create_orders.py")
    skeleton.write_text(PYTHON_REVISION)
    assert "[ok] 0001 applied." in ops("migrate")

    (tmp_path / "contracts").mkdir()
    (tmp_path / "contracts/orders.yaml").write_text(CONTRACT)
    target = "--target-table orders --target-schema-yaml contracts/orders.yaml"
    hint = ["--rename-hint", "order_total:order_amount"]
    ops("revision", "-m", "rename total, add status", "--autogenerate", *target.split(), *hint)
    assert "[pending] 0002 - rename total, add status" in ops("plan")
    assert "[ok] 0002 applied." in ops("migrate")
    assert orders() == [{"order_id": 1, "order_amount": 9.5, "status": None}]
    assert "[applied    ] 0002" in ops("status")
    assert "[ok] 0002 rolled back." in ops("rollback")
    assert orders() == [{"order_id": 1, "order_total": 9.5}]


@pytest.mark.parametrize("first", USES)
def test_it_shares_a_process_with_pyarrow_and_duckdb(with_sqlite, duckdb_folder, first, tmp_path):
    with_sqlite.run(tmp_path, "reble", "init", "--example")
    script = "from unittest import TestCase; raises = TestCase().assertRaises\n"
    script += "\n".join(USES[name] for name in (first, "reble", "others", "reble"))
    with_sqlite.run(tmp_path, "python", "-c", script, PYTHONPATH=str(duckdb_folder))
