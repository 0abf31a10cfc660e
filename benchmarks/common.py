"""Measuring time and memory, and printing tables of results."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def peak_bytes() -> int:
    """Of this process, on Linux. `getrusage` would give its parent's peak, if that is higher."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def print_head(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_target(name: str, figure: str, target: str, met: bool) -> None:
    print(f"\n{name}: {figure} (target {target}: {'met' if met else 'MISSED'})", flush=True)
