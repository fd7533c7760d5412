"""The copy of a project that reble builds, into Iceberg tables that PyIceberg reads."""

import json

from comparison import Contents, Outcome
from harness import Project, Reply
from pyiceberg.types import ListType, MapType, StructType

STATUSES = {"passed": "pass", "warning": "warn", "failed": "fail"}


def type_name(kind):
    """Without field ids and nullability, which DuckDB's types lack."""
    if isinstance(kind, ListType):
        return f"list<{type_name(kind.element_type)}>"
    if isinstance(kind, MapType):
        return f"map<{type_name(kind.key_type)}, {type_name(kind.value_type)}>"
    if isinstance(kind, StructType):
        return f"struct<{', '.join(f'{f.name}: {type_name(f.field_type)}' for f in kind.fields)}>"
    return str(kind)


class RebleSide:
    def __init__(self, folder, python, env):
        self.project = Project(folder).configure("dbt: {}\n")
        self.project.env |= {"REBLE_PYTHON": str(python), "DO_NOT_TRACK": "1", **env}
        self.project.catalog.create_namespace("default")
        self.root = self.project.root
        self.ref = "main"

    def load(self, name, data, replace):
        if replace and self.project.has_table(name):
            table = self.project.table(name)
            if table.scan(limit=1).to_arrow().schema == data.schema:
                table.overwrite(data)
                return
            self.project.catalog.drop_table(name)
        self.project.append(name, data)

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file())
        times = {path.relative_to(self.root): path.stat().st_mtime_ns for path in paths}
        return {(str(path), time) for path, time in times.items() if path.parts[0] != ".reble"}

    def invoke(self, *arguments):
        done = self.project.cli("--json", *arguments, code=None)
        crash = {"data": None, "errors": [f"exit code {done.returncode}: {done.stderr}"]}
        reply = Reply(json.loads(done.stdout) if done.stdout else crash)
        reply["data"] = reply.data or {}
        return reply

    def build(self, change_set, options, variables):
        outcome = Outcome()
        before = self.files()
        refresh = ["--refresh"] if change_set == "main" else []
        reply = self.invoke("run", "--change-set", change_set, *refresh, *options, *variables)
        outcome.errors += reply["errors"]
        outcome.errors += [f"{m}: {r['error']}" for m, r in reply.results.items() if r["error"]]
        if touched := sorted({path for path, _ in before ^ self.files()}):
            outcome.errors.append(f"it changed the project's files {touched}")
        self.ref = "main" if change_set == "main" else reply.data.get("branch", "main")
        return outcome

    def judge(self, outcome, change_set, variables, expected, disabled, partial):
        """Add the verdicts. `expected` has dbt's, which are of a selection if `partial`."""
        found = []
        for command, field in (("check", "checks"), ("test", "tests")):
            reply = self.invoke(command, "--change-set", change_set, *variables)
            if field not in reply.data:
                outcome.errors += reply["errors"]
            found.append(reply.data.get(field, []))
        checks, unit_tests = found

        for test in unit_tests:
            if not partial or ("unit_test", test["name"]) in expected:
                status = STATUSES.get(test["status"], test["status"])
                outcome.judge("unit_test", test["name"], status)
        for check in checks:
            kind, name = "test", check["check"]
            status = STATUSES.get(check["status"], check["status"])
            if name.startswith("freshness("):
                kind, name = "freshness", name.removeprefix("freshness(").removesuffix(")")
            # dbt has no verdict on a contract's constraints, but then they held.
            surprising = status != "pass" or name in disabled
            is_unit_test = any(test["name"] == name for test in unit_tests)
            if (kind, name) in expected or (surprising and not partial and not is_unit_test):
                outcome.judge(kind, name, status, check["failing_rows"])

    def tables(self, skip=()):
        catalog, found = self.project.catalog, {}
        for namespace in catalog.list_namespaces():
            for identifier in catalog.list_tables(namespace):
                name = ".".join(identifier)
                if name in skip or identifier[-1] == "_reble_state":
                    continue
                table = catalog.load_table(identifier)
                branch = None if self.ref == "main" else table.metadata.refs.get(self.ref)
                scan = table.scan(snapshot_id=branch.snapshot_id if branch else None)
                columns = [(f.name, type_name(f.field_type)) for f in scan.projection().fields]
                try:
                    found[name] = Contents.of(columns, scan.to_arrow())
                except (OSError, ValueError, OverflowError) as error:
                    found[name] = f"reble's cannot be read: {error}"
        return found
