"""Replace a file, or several, whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import IO

from topicsmith.errors import TopicsmithError

_OPEN_FILES = Path("/proc/self/fd")


def check_writable(path: Path) -> None:
    """Refuse a path that cannot be written, so that callers can find out before working."""
    _Draft(path).discard()


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """The same for files of a folder that is to be made if need be."""
    with _naming(folder):
        if folder.is_dir():
            for name in names:
                check_writable(folder / name)
        elif folder.exists():
            raise TopicsmithError(f"Cannot write in {folder}: it is a file, not a folder.")
        else:
            check_writable(_missing(folder)[-1])


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[IO[bytes]]:
    """Yield a new file that takes the place of `path` only if the block succeeds.

    Only its owner can ever open a `private` one.
    """
    with ExitStack() as cleanup, _naming(path):
        cleanup.callback((draft := _Draft(path, private)).discard)
        yield draft.file
        draft.file.flush()
        os.fsync(draft.file.fileno())
        group = _group.get()
        if group is not None and not private:
            group.append(draft)
            cleanup.pop_all()
        else:
            draft.name()
            draft.publish()


@contextmanager
def together(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and replace no file in the block until all have been written."""
    with _naming(folder):
        made, drafts = _missing(folder), list[_Draft]()
    token = _group.set(drafts)
    try:
        with _naming(folder):
            folder.mkdir(parents=True, exist_ok=True)
        yield
        with _naming(folder):
            for draft in drafts:  # first the step that may need room
                draft.name()
            for draft in drafts:
                draft.publish()
    finally:
        _group.reset(token)
        for draft in drafts:
            draft.discard()
        for empty in made:
            with suppress(OSError):
                empty.rmdir()


class _Draft:
    """A file beside its target. On Linux it has no name while written, so a kill leaves nothing."""

    def __init__(self, path: Path, private: bool = False) -> None:
        with _naming(path):
            self._target = Path(os.path.realpath(path))
            self._path = self._target.with_name(f".{os.urandom(8).hex()}.partial")
            _refuse_unwritable(path, self._target.parent)
            mode = 0o600 if private else 0o666
            if self._target.exists() and not private:
                mode = self._target.stat().st_mode & 0o777
            self._keeps_mode = self._target.exists() and not private
            descriptor = _open_nameless(self._target.parent, mode)
            self._nameless = descriptor is not None
            self.file: IO[bytes] = (
                open(self._path, "x+b", opener=partial(os.open, mode=mode))  # noqa: SIM115
                if descriptor is None
                else os.fdopen(descriptor, "r+b")
            )

    def name(self) -> None:
        if self._nameless:
            number = self.file.fileno()
            # Giving a descriptor makes Python call linkat, which alone follows the link.
            os.link(_OPEN_FILES / str(number), self._path, src_dir_fd=number)
        self.file.close()
        if self._keeps_mode:
            with suppress(FileNotFoundError):
                shutil.copymode(self._target, self._path)

    def publish(self) -> None:
        self._path.replace(self._target)

    def discard(self) -> None:
        with suppress(OSError):  # closing tries again to write what did not fit
            self.file.close()
        self._path.unlink(missing_ok=True)


_group: ContextVar[list[_Draft] | None] = ContextVar("group", default=None)


def _open_nameless(folder: Path, mode: int) -> int | None:
    """None where the system or the file system has no such files."""
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, mode)
    return None


def _refuse_unwritable(path: Path, folder: Path) -> None:
    if path.is_dir():
        cause = "it is a folder"
    elif path.exists() and not path.is_file():
        cause = "it is not a regular file"
    elif not folder.is_dir():
        cause = f"the folder {folder} does not exist"
    elif path.exists() and not os.access(path, os.W_OK):
        cause = "permission denied"
    else:
        return
    raise TopicsmithError(f"Cannot write {path}: {cause}.")


def _missing(folder: Path) -> list[Path]:
    """The folders that would have to be made, innermost first."""
    return [path for path in (folder, *folder.parents) if not path.exists()]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TopicsmithError(f"Cannot write {path}: {error.strerror or error}.") from error
