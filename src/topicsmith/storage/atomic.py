"""Replace a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from topicsmith.errors import TopicsmithError


def check_writable(path: Path) -> None:
    """Refuse a path that cannot be written, so that callers can find out before working."""
    folder = path.resolve().parent
    if path.is_dir():
        cause = "it is a folder"
    elif path.exists() and not path.is_file():
        cause = "it is not a regular file"
    elif not folder.is_dir():
        cause = f"the folder {folder} does not exist"
    elif not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        cause = "permission denied"
    else:
        return
    raise TopicsmithError(f"Cannot write {path}: {cause}.")


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[IO[bytes]]:
    """Yield a new file that takes the place of `path` only if the block succeeds.

    Only its owner can ever open a `private` one.
    """
    check_writable(path)
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with open(draft, "x+b", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            if target.exists() and not private:
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise TopicsmithError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)
