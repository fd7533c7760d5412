"""The copy of a project that real dbt-duckdb builds, into a DuckDB file."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb
import jinja2
import yaml
from comparison import Contents, Outcome

OFFLINE_DUCKDB = {"autoinstall_known_extensions": False}

# As in docs/guides/models.md. Any other type has its DuckDB name.
ICEBERG_TYPES = {
    **dict.fromkeys(("tinyint", "smallint", "integer", "utinyint", "usmallint", "null"), "int"),
    **dict.fromkeys(("bigint", "uinteger"), "long"),
    **dict.fromkeys(("varchar", "enum"), "string"),
    **dict.fromkeys(("timestamp_s", "timestamp_ms"), "timestamp"),
    "ubigint": "decimal(20, 0)",
    "hugeint": "decimal(38, 0)",
    "blob": "binary",
    "timestamp with time zone": "timestamptz",
}
FRESHNESS = {"error": "fail", "runtime error": "error"}


def iceberg_type(kind):
    if kind.id == "decimal":
        return "decimal({precision}, {scale})".format(**dict(kind.children))
    if kind.id in ("list", "array"):
        return f"list<{iceberg_type(kind.children[0][1])}>"
    if kind.id == "map":
        return f"map<{', '.join(iceberg_type(child) for _, child in kind.children)}>"
    if kind.id == "struct":
        fields = (f"{name}: {iceberg_type(child)}" for name, child in kind.children)
        return f"struct<{', '.join(fields)}>"
    return ICEBERG_TYPES.get(kind.id, kind.id)


def quoted(name):
    return ".".join('"' + part.replace('"', '""') + '"' for part in name.split(".", 1))


def table_names(database):
    query = "select table_schema || '.' || table_name from information_schema.tables order by 1"
    return [name for (name,) in database.sql(query).fetchall()]


def target_of(root, env):
    """The target's name, schema and database: the project's own, or what reble assumes."""
    if not (root / "profiles.yml").exists():
        return "prod", "default", "reble"

    def render(text):
        return jinja2.Template(text).render(env_var=env.get)

    name = yaml.safe_load((root / "dbt_project.yml").read_text())["profile"]
    profile = yaml.safe_load((root / "profiles.yml").read_text())[render(name)]
    target = render(profile.get("target", "default"))
    output = profile["outputs"][target]
    database = Path(render(output.get("path", "warehouse"))).stem.strip(":")
    return target, render(output.get("schema", "main")), database


class DbtSide:
    def __init__(self, root, env, database=None):
        self.root = root
        self.project = {}
        target, schema, own_database = target_of(root, env)
        # The project's profile may point anywhere, so dbt never gets to see it.
        profiles = root.parent / "duckdb"
        profiles.mkdir()
        self.file = profiles / f"{database or own_database}.duckdb"
        output = {
            "type": "duckdb",
            "path": str(self.file),
            "schema": schema,
            "threads": 1,
            "config_options": OFFLINE_DUCKDB,
        }
        profile = {"parity": {"target": target, "outputs": {target: output}}}
        (profiles / "profiles.yml").write_text(yaml.safe_dump(profile))
        self.env = env | {"DBT_PROFILES_DIR": str(profiles), "DBT_PROFILE": "parity", "TZ": "UTC"}
        self.server = None

    def connect(self):
        database = duckdb.connect(self.file, config=OFFLINE_DUCKDB)
        database.execute("set TimeZone = 'UTC'")
        # For views of files.
        database.execute("set file_search_path = ?", [str(self.root)])
        return database

    def load(self, name, data, replace):
        with self.connect() as database:
            database.register("incoming", data)
            database.execute(f"create schema if not exists {quoted(name.split('.')[0])}")
            if replace or name not in table_names(database):
                database.execute(f"create or replace table {quoted(name)} as from incoming")
            else:
                database.execute(f"insert into {quoted(name)} by name from incoming")

    def arrow(self, name):
        with self.connect() as database:
            return database.sql(f"from {quoted(name)}").to_arrow_table()

    def invoke(self, outcome, *arguments):
        self.server = self.server or subprocess.Popen(
            [sys.executable, Path(__file__).with_name("dbt_server.py")],
            cwd=self.root,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        print(json.dumps(arguments), file=self.server.stdin, flush=True)
        reply = json.loads(self.server.stdout.readline())
        if "error" in reply:
            outcome.errors.append(reply["error"])
        return reply

    def build(self, selection=(), variables=(), full_refresh=False):
        """Tests run afterwards, so that a failing one makes dbt skip nothing."""
        outcome = Outcome()
        self.project = self.invoke(outcome, "parse", *variables)
        if outcome.errors:
            return outcome
        no_tests = ["--exclude-resource-type", "test", "--exclude-resource-type", "unit_test"]
        commands = [["build", *no_tests, *(["--full-refresh"] if full_refresh else [])]]
        if self.project["has_tests"]:
            commands.append(["test"])
        if self.project["has_freshness"]:
            commands.append(["source", "freshness"])
        for command in commands:
            for result in self.invoke(outcome, *command, *selection, *variables).get("results", []):
                kind, name, status = result["kind"], result["name"], result["status"]
                if kind in ("test", "unit_test"):
                    outcome.judge(kind, name, status, result["failures"])
                elif kind == "source":
                    outcome.judge("freshness", name, FRESHNESS.get(status, status))
                elif status not in ("success", "no-op"):
                    outcome.errors.append(f"{name}: {result['message'] or status}")
        return outcome

    def tables(self, skip=()):
        found = {}
        with self.connect() as database:
            for name in set(table_names(database)) - set(skip):
                try:
                    rows = database.sql(f"from {quoted(name)}")
                    columns = list(zip(rows.columns, map(iceberg_type, rows.types), strict=True))
                    found[name] = Contents.of(columns, rows.to_arrow_table())
                except (duckdb.Error, ValueError, OverflowError) as error:
                    found[name] = f"dbt's cannot be read: {error}"
        return found

    def close(self):
        if self.server:
            self.server.communicate()
