"""A seeded year of use, on Iceberg's REST server and MinIO. `make test-year` runs it."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Fault(Exception):
    """The program did what it must not."""
