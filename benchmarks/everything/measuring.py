"""The seconds, memory and quality of an entry. Memory is read from Linux's `/proc`."""

import ctypes
import gc
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.common import peak_bytes, timed
from benchmarks.everything.rows import Entry, Process, Work

_ENOUGH_SECONDS, _MOST_RUNS = 0.5, 200  # quick work is repeated


@dataclass(frozen=True)
class Measurement:
    name: str
    seconds: float  # the median, if there were several runs
    megabytes: float  # a process's peak; for a call, how far it raised the resident size
    quality: float | None


def measure(entry: Entry) -> Measurement:
    if entry.warm_up:
        run(entry.warm_up)
    seconds, megabytes, result = run(entry.work)
    times = [seconds]
    while sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_RUNS:
        is_process = isinstance(entry.work, Process)
        times.append(run(entry.work)[0] if is_process else timed(entry.work)[0])
    seconds = median(times) + (entry.remainder(result) if entry.remainder else 0)
    return Measurement(entry.name, seconds, megabytes, entry.judge and entry.judge(result))


def run(work: Work) -> tuple[float, float, Any]:
    """Seconds, megabytes and the result."""
    if isinstance(work, Process):
        return _run_process(work)
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # the peak falls to the present size
    before = peak_bytes() / 2**20
    seconds, result = timed(work)
    return seconds, peak_bytes() / 2**20 - before, result


def _run_process(process: Process) -> tuple[float, float, str]:
    # An installed package has its bytecode, so let the first run write any that is missing.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    launcher = [sys.executable, "-IS", Path(__file__).with_name("launcher.py")]
    done = subprocess.run(
        [*launcher, *process.arguments], env=environment, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(process.arguments)} failed:\n{done.stderr}")
    printed, _, figures = done.stdout.rstrip().rpartition("\n")
    seconds, kilobytes = map(float, figures.split())
    return seconds, kilobytes / 1024, printed
