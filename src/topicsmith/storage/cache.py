"""Compiled code, kept between runs where only this user can change it.

An entry is one file, written whole and named by a hash of all that it depends on, so any number
of runs may share the folder. One that is damaged, or that cannot be kept, is only compiled again.
"""

import hashlib
import os
from functools import cache
from pathlib import Path

import platformdirs

from topicsmith.errors import TopicsmithError
from topicsmith.notes import note
from topicsmith.storage.atomic import replacing

_DIGEST_LENGTH = 32


def recall(key: str) -> bytes | None:
    try:
        with _path(key).open("rb") as file:
            # Asked of the open file, which nobody can swap for another after the answer.
            content = file.read() if _is_private(os.fstat(file.fileno())) else b""
    except OSError:
        return None
    digest, value = content[:_DIGEST_LENGTH], content[_DIGEST_LENGTH:]
    return value if digest == _digest(key, value) else None


def keep(key: str, value: bytes) -> None:
    path = _path(key)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.parent.is_symlink() or not _is_private(path.parent.stat()):
            raise PermissionError
        path.unlink(missing_ok=True)  # which may be a link, and lead elsewhere
        with replacing(path, private=True) as file:
            file.write(_digest(key, value) + value)
    except (OSError, TopicsmithError):
        _say_once(path.parent)


def _path(key: str) -> Path:
    root = Path(os.environ.get("TOPICSMITH_CACHE") or platformdirs.user_cache_dir("topicsmith"))
    folder = f"kernels-{os.geteuid()}" if hasattr(os, "geteuid") else "kernels"
    return root.expanduser() / folder / hashlib.sha256(key.encode()).hexdigest()[:32]


def _digest(key: str, value: bytes) -> bytes:
    return hashlib.sha256(key.encode() + value).digest()


def _is_private(status: os.stat_result) -> bool:
    return os.name == "nt" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)


@cache
def _say_once(folder: Path) -> None:
    note(
        f"Cannot keep compiled code in {folder}, so every run will compile. "
        "Set TOPICSMITH_CACHE to a folder that has room, and that only you can write to."
    )
