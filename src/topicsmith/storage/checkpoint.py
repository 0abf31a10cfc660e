"""Checkpoints: the progress of a long job, kept in a file so that another run can go on from it.

Jobs are deterministic, so a resumed one simply runs again and skips what the file holds. Code marks
a `job` with what decides its result, the stages whose results are `remembered`, and the loops that
are `resumable`. Outside a `checkpoint` block those marks do nothing.

A part's address is its name, and how many of that name came before it in the enclosing part.
"""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from topicsmith.errors import (
    CheckpointError,
    ClusterError,
    ModelFileError,
    TopicsmithError,
    listing,
)
from topicsmith.notes import note
from topicsmith.storage.archive import read_archive, write_archive
from topicsmith.storage.atomic import check_writable
from topicsmith.storage.fingerprint import deciding_versions, fingerprint
from topicsmith.storage.trees import Arrays, flatten, unflatten

if TYPE_CHECKING:
    from numpy.random import Generator

Result = TypeVar("Result")
Stamp = tuple[int, int, int] | None

_LEAST_SECONDS = 5.0  # between writes, and before the first
_WORK_PER_WRITE = 40  # seconds of work for each second of writing
_FIRST_SPEED = 2e8  # bytes a second, until a write has been timed
_TIMED_BYTES = 2**22  # a smaller write says nothing about speed


class _Store:
    """What the file holds or will hold, by address, and when to write it."""

    def __init__(self, path: Path) -> None:
        self.path, self.process = path, os.getpid()
        self.entries: dict[str, Any] = {}
        self.unvisited: set[str] = set()  # of the entries that were read
        self.identities: dict[str, Callable[[], dict[str, str]]] = {}  # of the jobs under way
        self.own_file: Stamp = None  # the one that this run last read or wrote
        self._last, self._wait, self._speed = time.monotonic(), _LEAST_SECONDS, _FIRST_SPEED
        self._lock = threading.Lock()

    def read(self) -> None:
        try:
            header, arrays = read_archive(self.path)
        except ModelFileError as error:
            raise self.refusal("it is damaged, unreadable or not a checkpoint") from error
        if "checkpoint" not in header:
            raise self.refusal("it is not a checkpoint")
        with self.checking():
            for name, version in deciding_versions().items():
                if (earlier := header["versions"][name]) != version:
                    raise self.refusal(f"it was made with {name} {earlier}, and this is {version}")
            self.entries = dict(unflatten(header["checkpoint"], arrays))
        self.unvisited, self.own_file = set(self.entries), stamp(self.path)

    def restart_clock(self) -> None:
        self._last = time.monotonic()

    def offer(self, more: Callable[[], dict[str, Any]] = dict) -> None:
        """Write the entries, and `more`, if enough has been done since the last time."""
        if time.monotonic() - self._last < self._wait:
            return
        with self._lock:
            began = time.monotonic()
            arrays: Arrays = {}
            flatten(entries := self.entries | more(), arrays)
            gathering = time.monotonic() - began  # from a cluster, longer than the writing
            n_bytes = sum(array.nbytes for array in arrays.values())
            self._wait = max(self._wait, _WORK_PER_WRITE * n_bytes / self._speed)
            if time.monotonic() - self._last < self._wait:
                return
            self.entries |= (jobs := {at: find() for at, find in self.identities.items()})
            began = time.monotonic()
            self._write(entries | jobs)
            self._last = time.monotonic()
            self._wait = max(_LEAST_SECONDS, _WORK_PER_WRITE * (gathering + self._last - began))
            if n_bytes >= _TIMED_BYTES:
                self._speed = n_bytes / (self._last - began)

    def _write(self, entries: dict[str, Any]) -> None:
        arrays: Arrays = {}
        header = {"versions": deciding_versions(), "checkpoint": flatten(entries, arrays)}
        try:
            if not self.own_file and self.path.exists():
                names = (Path(f"{self.path}.{number}") for number in count(1))
                spare = self.path.rename(next(name for name in names if not name.exists()))
                note(f"Moved the earlier checkpoint to {spare}.")
            write_archive(self.path, header, arrays, scratch=True)
            self.own_file = stamp(self.path)
        except (TopicsmithError, OSError) as error:  # a full disk need not end the job
            note(f"Going on without a new checkpoint. {error}")

    def take(self, address: str, restore: Callable[[Any], Result]) -> Result:
        self.unvisited.discard(address)
        with self.checking():
            return restore(self.entries[address])

    def forget_within(self, address: str) -> None:
        for inner in [key for key in self.entries if key.startswith(f"{address}/")]:
            del self.entries[inner]
            self.unvisited.discard(inner)

    def refusal(self, cause: str) -> CheckpointError:
        return CheckpointError(
            f"Cannot resume from {self.path}: {cause}. Move or delete it to start afresh."
        )

    @contextmanager
    def checking(self) -> Iterator[None]:
        try:
            yield
        except (CheckpointError, ClusterError):  # a lost cluster says nothing about the file
            raise
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise self.refusal(f"it is damaged ({error})") from error


@dataclass(frozen=True)
class _Part:
    store: _Store
    address: str = ""
    inner: Counter[str] = field(default_factory=Counter)


_current = ContextVar[_Part | None]("checkpoint", default=None)


@contextmanager
def checkpoint(path: str | os.PathLike[str], *, resume: bool = True) -> Iterator[None]:
    """Keep the progress of long fits in this block at `path`, and go on from what is there.

    After Ctrl-C or a kill, running the block again gives exactly the result of an unbroken run.
    The file is removed when the block succeeds. One from other documents or parameters is refused.

    Parameters
    ----------
    resume : bool
        False starts afresh. An earlier file is then renamed when its place is needed.
    """
    store = _Store(Path(path).expanduser().absolute())
    check_writable(store.path)
    if resume and store.path.exists():
        store.read()
    with _inside(_Part(store)):
        yield
    # The block may have saved its result under this name, or be only the start of an earlier one.
    if store.own_file == stamp(store.path) and not store.unvisited:
        store.path.unlink(missing_ok=True)


@contextmanager
def job(identity: Callable[[], dict[str, Any]]) -> Iterator[None]:
    """Work whose result is decided by what `identity` gives, under names that a user would know."""
    if (part := _next_part("job")) is None:
        yield
        return
    store, address = part.store, part.address
    digests = cache(lambda: {name: fingerprint(value) for name, value in identity().items()})
    if address in store.entries:
        earlier = store.take(address, dict)
        if differing := [name for name, own in digests().items() if earlier.get(name) != own]:
            # Every setting of another kind of job differs, which would say nothing more.
            names = listing(differing if earlier.keys() == digests().keys() else differing[:1])
            raise store.refusal(f"it is of another job, which differs in {names}")
    if address == "/job 1":  # reading the documents is no work that a checkpoint could save
        store.restart_clock()
    store.identities[address] = digests
    try:
        with _inside(part):
            yield
    finally:
        del store.identities[address]
    store.forget_within(address)


def remembered(
    name: str,
    compute: Callable[[], Result],
    restore: Callable[[Any], Result],
    state: Callable[[Result], Any] = lambda result: result,
    rng: "Generator | None" = None,
) -> Result:
    """`compute()`, unless an earlier run finished it. It may change nothing else but `rng`.

    `state` gives the result as a tree for `storage.trees`, which must not be changed later.
    `restore` checks such a tree, raising ValueError if need be, and gives the result again.
    """
    if (part := _next_part(name)) is None:
        return compute()
    store, address = part.store, part.address
    if address in store.entries:
        return store.take(address, partial(_restore_with, rng, restore))
    with _inside(part):
        result = compute()
    store.forget_within(address)
    store.entries[address] = _state_with(rng, state(result))
    store.offer()
    return result


@contextmanager
def resumable(
    name: str,
    state: Callable[[], Any],
    restore: Callable[[Any], object],
    rng: "Generator | None" = None,
) -> Iterator[Callable[[], None]]:
    """A loop. Yields a function to call wherever `state()` and `rng` are enough to go on.

    If an earlier run stopped here, `restore` is first given its state, to check and adopt.
    Nothing inside the loop has checkpoints of its own.
    """
    if (part := _next_part(name)) is None:
        yield lambda: None
        return
    store, address = part.store, part.address
    if address in store.entries:
        store.take(address, partial(_restore_with, rng, restore))
        del store.entries[address]
    with _inside(None):
        yield lambda: store.offer(lambda: {address: _state_with(rng, state())})


def stamp(path: Path) -> Stamp:
    """What tells a file from one that has taken its place; None if there is none."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _state_with(rng: "Generator | None", state: Any) -> list[Any]:
    return [None if rng is None else rng.bit_generator.state, state]


def _restore_with(rng: "Generator | None", restore: Callable[[Any], Result], saved: Any) -> Result:
    if rng is not None:
        rng.bit_generator.state = saved[0]
    return restore(saved[1])


def _next_part(name: str) -> _Part | None:
    outer = _current.get()
    if outer is None or outer.store.process != os.getpid():  # the file is not a forked child's
        return None
    outer.inner[name] += 1
    return _Part(outer.store, f"{outer.address}/{name} {outer.inner[name]}")


@contextmanager
def _inside(part: _Part | None) -> Iterator[None]:
    token = _current.set(part)
    try:
        yield
    finally:
        _current.reset(token)
