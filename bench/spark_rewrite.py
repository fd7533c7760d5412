"""Times Spark's `rewrite_data_files` on each table of a job, in one session.

It runs in the service tests' Python. The job is a JSON file with the catalog's folder, the jars and
the tables.
"""

import json
import os
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraClassPath": os.pathsep.join(job["jars"]),
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.local.dir": f"{job['folder']}/spark",
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.local": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.local.type": "jdbc",
        "spark.sql.catalog.local.uri": f"jdbc:sqlite:{job['folder']}/catalog.db",
        "spark.sql.catalog.local.warehouse": f"file://{job['folder']}/warehouse",
    }
    spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    seconds = []
    for table in job["tables"]:
        start = time.perf_counter()
        spark.sql(f"call local.system.rewrite_data_files(table => '{table}')").collect()
        seconds.append(time.perf_counter() - start)
    spark.stop()
    print(json.dumps({"data": seconds}))


if __name__ == "__main__":
    main()
