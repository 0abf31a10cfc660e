"""The longest stretch for which Python could not have heard Ctrl-C."""

import signal
import time
import traceback
from collections import Counter
from collections.abc import Callable
from pathlib import Path

_TICK = 0.02


def longest_stretches(work: Callable[[], object]) -> list[tuple[str, float]]:
    """(where, seconds), the longest first. A timer's handler waits just as Ctrl-C's would."""
    longest, last = Counter(), [time.perf_counter()]

    def tick(_number, frame) -> None:
        if (gap := time.perf_counter() - last[0]) > 2 * _TICK:
            stack = [(Path(f.f_code.co_filename), line) for f, line in traceback.walk_stack(frame)]
            ours = [f"{path.name}:{line}" for path, line in stack if "topicsmith" in path.parts]
            place = " < ".join(ours[:2])
            longest[place] = max(longest[place], gap)
        last[0] = time.perf_counter()

    before = signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
    try:
        work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    return longest.most_common()
