"""The worker process, driven over its socket as the native programs drive it."""

import json
import os
import signal
import socket
import subprocess
import sys

import pytest
from harness import REBLE, TIMEOUT_SECONDS
from revisions import columns, create_orders

HIDE_PYICEBERG = """
import sys
class Hidden:
    def find_spec(name, path=None, target=None):
        if name in ("pyiceberg", "pyarrow"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
sys.meta_path.insert(0, Hidden)
"""


class Worker:
    def __init__(self, prelude=""):
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(TIMEOUT_SECONDS)
        self.lines = self.socket.makefile("rb")
        start = f"import os; os.dup2({theirs.fileno()}, 3)\n{prelude}\n"
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-c", start + "from iceberg_ops._worker import main; main()"],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                text=True,
            )

    def send(self, **message):
        """Returns the worker's next message."""
        self.socket.sendall(json.dumps(message).encode() + b"\n")
        return json.loads(self.lines.readline())

    def run(self, path, *methods, catalog=None):
        fields = {"methods": methods or ["upgrade"], "namespace": "sales", "catalog": catalog}
        return self.send(op="run_revision", path=str(path), **fields)

    def close(self):
        """Returns what the worker printed."""
        self.lines.close()
        self.socket.close()
        return self.process.communicate(timeout=TIMEOUT_SECONDS)[0]


@pytest.fixture
def start():
    workers = []
    yield lambda prelude="": workers.append(Worker(prelude)) or workers[-1]
    for worker in workers:
        if worker.process.returncode is None:
            worker.process.kill()
            worker.close()


@pytest.fixture
def spec(catalog):
    return {"name": "local", "properties": catalog.properties}


def light_revision(revisions, body):
    """One that imports no PyIceberg. Its body is line 5."""
    source = "import os, signal\nclass Migration:\n    version = '0001'\n"
    return revisions.write("0001_x.py", f"{source}    def upgrade(self, ctx):\n        {body}\n")


def test_it_prints_and_ends_with_its_parent(start):
    worker = start()
    assert worker.send(op="print", text="naïve\n") == {"result": None}
    assert worker.process.stdout.readline() == "naïve\n"
    assert "unheard" in worker.send(op="unheard")["error"]["message"]
    assert (worker.close(), worker.process.returncode) == ("", 0)


def test_it_sees_each_edit_and_leaves_no_bytecode(start, revisions):
    worker = start()
    for text in ("one", "two"):
        path = revisions.write(
            "0001_x.py", f"class Migration: version, description = '0001', {text!r}"
        )
        os.utime(path, (1, 1))
        reply = worker.send(op="describe_revision", path=str(path))
        assert reply == {
            "result": {"version": "0001", "description": text, "has_upgrade_hooks": False}
        }
    revisions.write("0001_x.py", "")
    assert worker.send(op="describe_revision", path=str(path)) == {"result": None}
    assert list(revisions.folder.iterdir()) == [path]


def test_a_failure_has_its_type_and_line(start, revisions):
    worker = start()
    error = worker.run(light_revision(revisions, "import json; json.loads('')"))["error"]
    assert (error["type"], error["line"]) == ("JSONDecodeError", 5)
    assert "0001_x.py" in error["traceback"]
    error = worker.run(light_revision(revisions, "1 +"))["error"]
    assert (error["type"], error["line"]) == ("SyntaxError", 5)
    assert (
        worker.run(light_revision(revisions, "raise SystemExit"))["error"]["type"] == "SystemExit"
    )
    error = worker.run(light_revision(revisions, r"raise OSError('\udc80')"))["error"]
    assert error["message"] == r"\udc80"


def test_the_core_can_use_the_catalog_while_it_answers(start, revisions, spec, catalog):
    create_orders(catalog)
    worker = start()
    call = worker.run(
        light_revision(revisions, "ctx.delete_column('orders', 'id')"), "pre_upgrade", "upgrade"
    )
    assert call == {"call": "delete_column", "table": "sales.orders", "name": "id"}
    assert worker.send(op="list_tables", catalog=spec) == {"result": [["sales", "orders"]]}
    error = worker.send(error={"type": "", "message": "no", "hint": "try"})["error"]
    assert (error["type"], error["message"]) == ("ValueError", "no\nhint: try")


def test_a_created_table_goes_live_only_when_used(start, revisions, spec, catalog):
    create_orders(catalog)
    path = revisions.python(
        "0001",
        upgrade="""
            from pyiceberg.table import Table
            self.table = ctx.create_table_if_not_exists("orders", pa.schema([("id", pa.int32())]))
            assert isinstance(self.table, Table)
        """,
        post_upgrade="print(self.table.scan().count(), self.table.name())",
    )
    worker = start()
    assert worker.run(path, catalog=spec)["call"] == "create_table"
    assert worker.send(result=None) == {"result": None}
    assert worker.run(path, "post_upgrade", catalog=spec) == {"call": "go_live"}
    assert worker.send(result=None) == {"result": None}
    assert worker.close() == "1 ('sales', 'orders')\n"


@pytest.mark.parametrize("caught", ["Exception", "BaseException"])
def test_a_stopped_replay_cannot_be_swallowed(start, revisions, caught):
    body = f"try: ctx.catalog\n        except {caught}: pass\n        ctx.sql('x')"
    worker = start()
    assert worker.run(light_revision(revisions, body)) == {"call": "go_live"}
    reply = worker.send(error={"type": "ReplayStopped", "message": "preview"})
    assert reply["error"]["type"] == "ReplayStopped"


def test_a_lost_commit_race_is_a_concurrent_migration(start, revisions):
    body = "from pyiceberg.exceptions import CommitFailedException as E; raise E('late')"
    error = start().run(light_revision(revisions, body))["error"]
    assert (error["type"], error["message"]) == ("ConcurrentMigrationError", "late")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_interrupt_only_the_users_code(start, revisions, number):
    worker = start()
    path = light_revision(revisions, f"signal.raise_signal({int(number)})")
    assert worker.run(path)["error"]["type"] == "KeyboardInterrupt"

    worker.process.send_signal(number)
    assert worker.send(op="event", name="idle", fields={}) == {"result": None}

    assert worker.run(light_revision(revisions, "ctx.sql('x'); ctx.sql('y')"))["text"] == "x"
    worker.process.send_signal(number)
    assert worker.send(op="event", name="nested", fields={}) == {"result": None}
    assert worker.send(result=None)["error"]["type"] == "KeyboardInterrupt"


def test_a_revision_stops_when_the_parent_dies(start, revisions):
    worker = start()
    body = "try: ctx.sql('x')\n        finally: print('went on')"
    assert worker.run(light_revision(revisions, body))["call"] == "sql"
    assert (worker.close(), worker.process.returncode) == ("", 1)


def test_without_pyiceberg_it_says_what_to_install(start, revisions, spec):
    worker = start(HIDE_PYICEBERG)
    for reply in (
        worker.send(op="list_tables", catalog=spec),
        worker.send(op="describe_revision", path=str(revisions.python("0002"))),
        worker.send(op="arrow_schema", target="a:b", folder="."),
    ):
        assert "pip install 'reble-cpp[sqlite]'" in reply["error"]["hint"]
    assert worker.run(light_revision(revisions, "ctx.sql('x')")) == {"call": "sql", "text": "x"}


def test_arrow_schemas_are_read_afresh_with_nesting_and_docs(start, tmp_path):
    worker = start()

    def load(source, target="shapes:wanted"):
        (tmp_path / "shapes.py").write_text(f"import pyarrow as pa\n{source}")
        return worker.send(op="arrow_schema", target=target, folder=str(tmp_path))

    reply = load("wanted = pa.schema([pa.field('a', pa.list_(pa.int8()), False, {'doc': 'A'})])")
    kind = {"type": "list", "element-id": 2, "element": "int", "element-required": False}
    field = {"id": 1, "name": "a", "type": kind, "required": True, "doc": "A"}
    assert reply["result"]["fields"] == [field]
    reply = load("def wanted(): return pa.schema([('b', pa.date32())])")
    assert reply["result"]["fields"][0]["type"] == "date"
    for source, target, text in [
        ("wanted = 1", "shapes:wanted", "not int"),
        ("", "shapes:wanted", "no attribute"),
        ("", "shapes", "module:attribute"),
        ("", "absent:wanted", "No module"),
        ("wanted = pa.schema([('n', pa.uint8())])", "shapes:wanted", "(in n)"),
    ]:
        error = load(source, target)["error"]
        assert error["code"] == 2
        assert text in error["message"]
    assert not (tmp_path / "__pycache__").exists()


def test_the_native_program_runs_a_revision_through_it(revisions, catalog):
    orders = create_orders(catalog)
    revisions.python(
        "0001",
        upgrade="""
            ctx.enforce_rename("orders", "total", "amount")
            print("columns:", *ctx.load_table("orders").schema().column_names)
            ctx.add_column("orders", "note", StringType())
        """,
    )
    options = "--catalog sqlite --db-path catalog.db --warehouse warehouse --namespace sales"
    done = subprocess.run(
        [REBLE.with_name("iceberg-ops"), *options.split(), "migrate"],
        env=os.environ | {"REBLE_PYTHON": sys.executable},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert done.returncode == 0, done.stderr
    assert "columns: id amount" in done.stdout
    assert list(columns(orders)) == ["id", "amount", "note"]
