"""The pretend box's clocks: the test moves the wall clock, and may hold the time since boot."""

import mmap
import os
import time
from pathlib import Path

with Path(os.environ["FAKE_BOX"], "clocks").open("rb") as file:
    _clocks = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)).cast("q")
_time_ns, _gettime_ns = time.time_ns, time.clock_gettime_ns


def _held_gettime_ns(clock):
    return (clock == time.CLOCK_BOOTTIME and _clocks[1]) or _gettime_ns(clock)


time.time_ns = lambda: _time_ns() + _clocks[0]
time.time = lambda: time.time_ns() / 1e9
time.clock_gettime_ns = _held_gettime_ns
