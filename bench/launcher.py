"""Runs a command, and writes its process id, wall time, peak RSS and CPU time to a file.

Linux starts a child's peak RSS at its parent's, so the parent must be a small process like this
one, and not the benchmark, which holds Arrow and DuckDB.
"""

import os
import sys
import time


def main(figures: str, command: list[str]) -> int:
    start = time.perf_counter()
    child = os.posix_spawnp(command[0], command, os.environ)
    with open(figures, "w") as file:
        print(child, file=file, flush=True)
        _, status, usage = os.wait4(child, 0)
        seconds = time.perf_counter() - start
        print(seconds, usage.ru_maxrss * 1024, usage.ru_utime + usage.ru_stime, file=file)
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code  # A signal, as shells report it.


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
