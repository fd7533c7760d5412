"""Times PyIceberg's `plan_files` on a metadata file, leaving out start-up and imports."""

import json
import sys
import time

from pyiceberg.table import StaticTable


def main(metadata: str) -> None:
    scan = StaticTable.from_metadata(metadata).scan()
    start = time.perf_counter()
    tasks = list(scan.plan_files())
    seconds = time.perf_counter() - start
    records = sum(task.file.record_count for task in tasks)
    print(json.dumps({"data": {"seconds": seconds, "records": records}}))


if __name__ == "__main__":
    main(sys.argv[1])
