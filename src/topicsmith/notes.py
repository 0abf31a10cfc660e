"""Notes and progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_silent = ContextVar("silent", default=False)
_collected = ContextVar[list[str] | None]("collected", default=None)


@contextmanager
def quiet(on: bool = True) -> Iterator[None]:
    """Show no notes or progress bars inside this block."""
    token = _silent.set(on)
    try:
        yield
    finally:
        _silent.reset(token)


def is_quiet() -> bool:
    return _silent.get()


@contextmanager
def collected() -> Iterator[list[str]]:
    """Put this block's notes in a list instead of showing them, and show no progress bars."""
    notes: list[str] = []
    token = _collected.set(notes)
    try:
        yield notes
    finally:
        _collected.reset(token)


def note(message: str) -> None:
    if _silent.get():
        return
    if (notes := _collected.get()) is not None:
        notes.append(message)
    else:
        print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, unit: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a bar. Only a person watching a long job sees it."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if _silent.get() or _collected.get() is not None or not watched:
        yield lambda steps: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, unit=f" {unit}", total=total, leave=False, delay=0.3) as bar:
        yield bar.update
