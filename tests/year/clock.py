"""The simulated time, which reble, the catalog server, Spark and PyIceberg all read."""

import struct
import time
from datetime import date, datetime, timedelta, timezone
from pathlib import Path

from year import ROOT

FIRST_DAY = date(2035, 1, 1)


class Clock:
    """It runs at the real pace between jumps, so a simulated hour must take less than an hour."""

    def __init__(self, file: Path):
        self.file = file
        file.write_bytes(bytes(8))
        self.jump(0, 0)

    def jump(self, day: int, hour: int) -> None:
        self.today = FIRST_DAY + timedelta(days=day)
        self.hour = datetime(self.today.year, self.today.month, self.today.day, hour)
        self._shift = int(self.hour.replace(tzinfo=timezone.utc).timestamp() - time.time()) + 1
        # In place, since running processes have the file mapped.
        with self.file.open("r+b") as file:
            file.write(struct.pack("q", self._shift))

    def time(self) -> float:
        return time.time() + self._shift

    def variables(self) -> dict[str, str]:
        """The environment of a process that follows this clock."""
        library = ROOT / "build/tests/faults/libfaults.so"
        return {"LD_PRELOAD": str(library), "FAULT_CLOCK_FILE": str(self.file)}
