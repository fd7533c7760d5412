"""Writes revision files, and reads tables back through PyIceberg."""

import textwrap

import pyarrow as pa

from iceberg_ops.runner import MigrationRunner

ORDERS = pa.schema([("id", pa.int32()), ("total", pa.float32())])

HEADER = """\
import pyarrow as pa
from pyiceberg.types import *
from iceberg_ops.migration import BaseMigration

class Migration(BaseMigration):
    version = "{version}"
    description = "step {version}"
"""


class Revisions:
    def __init__(self, folder, catalog):
        folder.mkdir()
        self.folder = folder
        self.catalog = catalog

    def python(self, version, **methods):
        """Each keyword is a method, and its value the body."""
        source = HEADER.format(version=version)
        for name, body in methods.items():
            lines = textwrap.indent(textwrap.dedent(body).strip(), " " * 8)
            source += f"    def {name}(self, ctx):\n{lines}\n"
        return self.write(f"{version}_step.py", source)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    @property
    def runner(self):
        return MigrationRunner(self.catalog, "sales", migrations_dir=self.folder)

    def history(self):
        """The rows of the history table, by version."""
        if not self.catalog.table_exists("_iceberg_ops.migration_history"):
            return {}
        rows = self.catalog.load_table("_iceberg_ops.migration_history").scan().to_arrow()
        return {row["version"]: row for row in rows.to_pylist()}

    def states(self):
        return {version: row["status"] for version, row in self.history().items()}


def create_orders(catalog):
    """sales.orders, with one row."""
    table = catalog.create_table("sales.orders", ORDERS)
    table.append(pa.table({"id": [1], "total": [2.5]}, schema=ORDERS))
    return table


def columns(table):
    return {field.name: str(field.field_type) for field in table.refresh().schema().fields}


def rows(table):
    return sorted(table.refresh().scan().to_arrow().to_pylist(), key=repr)


def commits(table):
    return len(table.refresh().metadata.metadata_log)
