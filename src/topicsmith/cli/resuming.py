"""The checkpoints of commands that fit, and `--resume`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from topicsmith.cli.interrupting import farewell
from topicsmith.errors import TopicsmithError
from topicsmith.notes import note
from topicsmith.storage.atomic import check_writable


@contextmanager
def checkpointing(out: Path, resume: bool) -> Iterator[None]:
    """Keep the progress of the fits in this block beside `out`, until the block succeeds."""
    from topicsmith.storage.checkpoint import checkpoint, stamp

    path = Path(f"{out.resolve() if out.name in ('', '..') else out}.checkpoint")
    if not _can_write(path):
        note(f"Cannot write {path}, so an interrupted run will have to start afresh.")
        yield
        return
    earlier = stamp(path)
    if resume:
        note(f"Resuming from {path}." if earlier else f"No checkpoint {path}; starting afresh.")
    elif earlier:
        note(f"Starting afresh. To go on from the earlier run's {path} instead, add --resume.")

    def advice() -> str:
        ours = stamp(path) not in (None, None if resume else earlier)
        return "To go on, run the same command with --resume." if ours else ""

    farewell.advice = advice
    with checkpoint(path, resume=resume):
        yield


def _can_write(path: Path) -> bool:
    """The user did not ask for this file, so it must not keep the command from running."""
    try:
        check_writable(path)
    except (TopicsmithError, OSError):
        return False
    return True
