"""Gives a job's statements to Spark, as a user without reble would.

It runs in the service tests' Python. The job is a JSON file with settings and statements.
"""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    spark = SparkSession.builder.master("local[*]").config(map=job["settings"]).getOrCreate()
    for statement in job["statements"]:
        spark.sql(statement).collect()
    spark.stop()


if __name__ == "__main__":
    main()
