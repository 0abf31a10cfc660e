"""Notes and progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_silent = ContextVar("silent", default=False)


@contextmanager
def quiet(on: bool = True) -> Iterator[None]:
    """Show no notes or progress bars inside this block."""
    token = _silent.set(on)
    try:
        yield
    finally:
        _silent.reset(token)


def note(message: str) -> None:
    if not _silent.get():
        print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, unit: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a bar. Only a person watching a long job sees it."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if _silent.get() or not watched:
        yield lambda steps: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, unit=f" {unit}", total=total, leave=False, delay=0.3) as bar:
        yield bar.update
