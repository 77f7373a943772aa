"""The time and memory that a command takes."""

import subprocess
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # the peak of its processes' resident memory, added up

    def __str__(self):
        return f"{self.seconds:.{1 + (self.seconds < 2)}f} s, {self.gigabytes:.1f} GB"


def timed(*command, code=0, repeat=1, **options):
    """The median run. Each must end with this exit `code`."""
    return sorted(_once(command, code, options) for _ in range(repeat))[repeat // 2]


def _once(command, code, options):
    with tempfile.TemporaryFile() as log:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT, **options)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            pause = time.perf_counter() + 0.2
            while process.poll() is None and time.perf_counter() < pause:
                time.sleep(0.005)
        seconds = time.perf_counter() - began
        log.seek(0)
        assert process.returncode == code, log.read().decode()
    return Cost(seconds, peak / 1e9)
