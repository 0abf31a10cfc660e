"""The form of a row: one job on one input, and the tools that race to do it."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class Process:
    """A whole process, timed from its start, so imports count. Its result is what it prints."""

    arguments: Sequence[str]


def command(*arguments: object) -> Process:
    return Process([sys.executable, "-m", "topicsmith", *map(str, arguments)])


def script(module: str, *arguments: object) -> Process:
    """A peer's script, which must import neither topicsmith nor anything that it does not use."""
    return Process([sys.executable, "-m", module, *map(str, arguments)])


Work = Callable[[], Any] | Process


@dataclass(frozen=True)
class Entry:
    name: str  # the tool, and any setting that is not its default
    work: Work
    judge: Callable[[Any], float] | None = None  # the quality of the work's result; not timed
    warm_up: Work | None = None  # not timed; ours defaults to `work`, so that kernels are ready
    # From the result: the seconds that the rest would take, if only part of the work was run.
    remainder: Callable[[Any], float] | None = None


@dataclass(frozen=True)
class Race:
    ours: Entry
    peers: Iterable[Entry]  # not read until ours has run; the ratio is to the fastest
    quality: str = ""  # what the judges measure, as in "perplexity"
    most_seconds: float | None = None  # a target for our time, besides the ratio


@dataclass(frozen=True)
class Row:
    feature: str  # as in "label" or "fit lda"
    through: Literal["Python", "command"]
    input: str
    prepare: Callable[[], Race]  # not timed, and called only if the row is picked

    def __str__(self) -> str:
        return f"{self.feature}, {self.through}, {self.input}"


@dataclass(frozen=True)
class Folders:
    data: Path  # the corpora
    scratch: Path  # removed after the run
