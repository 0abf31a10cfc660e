"""Groups of options that several commands share."""

import glob
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from cyclopts import Parameter

from topicsmith.errors import TopicsmithError

Value = TypeVar("Value")


@Parameter(name="*", group="Columns (obvious ones are found by name)")
@dataclass(frozen=True, kw_only=True)
class Columns:
    text: str | None = None
    "The documents' text. Any column can be given by name, or by number from 1."
    title: str | None = None
    "Their titles."
    id: str | None = None
    "An identifier to copy into output tables."
    authors: str | None = None
    "Their authors: a list, or names separated by semicolons."
    tags: str | None = None
    "Their tags."
    user: str | None = None
    "Who posted each."
    time: str | None = None
    "When each was posted."
    lat: str | None = None
    "Latitude."
    lon: str | None = None
    "Longitude."
    column: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()
    "Another role that the model needs, as ROLE=NAME: label=rating. Can be repeated."
    no_header: bool = False
    "The table's first row is a record."
    delimiter: str | None = None
    "The separator of a text table, if it is not found rightly."
    sheet: str | None = None
    "The sheet of a workbook."
    format: str | None = None
    """What the file holds, if its name does not tell: csv, tsv, excel, parquet, jsonl, json, lines,
    mallet, uci, lda-c or matrix-market."""
    vocabulary: Path | None = None
    "The words of a file of counts, one per line."
    date_order: Literal["dmy", "mdy"] | None = None
    "Whether days or months come first in dates like 03/04/2024."

    def for_read(self) -> dict[str, Any]:
        options = asdict(self)
        options["header"] = not options.pop("no_header")
        options["columns"] = named_values("--column", options.pop("column"), str)
        return options


@Parameter(name="*", group="Words")
@dataclass(frozen=True, kw_only=True)
class Words:
    pretokenized: bool = False
    "Split on spaces and filter nothing."
    language: str = "auto"
    "Whose function words to drop, such as german or german,english; or none."
    stop_words: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()
    "More words to drop, separated by commas."
    stem: bool = False
    "Reduce words to their stems."
    phrases: bool = False
    "Join frequent word pairs, as in new_york."
    min_df: str | None = None
    "Drop words in fewer documents than this number (5) or share (0.01)."
    max_df: str | None = None
    "Drop words in more documents than this number or share."
    max_words: int | None = None
    "Keep only this many words."
    rank_by: Literal["frequency", "tfidf"] = "frequency"
    "How --max-words chooses."

    def for_read(self) -> dict[str, Any]:
        return asdict(self) | {
            "stop_words": [
                word for item in self.stop_words for word in item.replace(",", " ").split()
            ],
            "min_df": _count_or_share("--min-df", self.min_df),
            "max_df": _count_or_share("--max-df", self.max_df),
        }


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    json: bool = False
    "Print the result as JSON."
    quiet: bool = False
    "Show no notes or progress bars."


def _count_or_share(option: str, value: str | None) -> float | None:
    try:
        return None if value is None else int(value) if value.isdecimal() else float(value)
    except ValueError:
        raise TopicsmithError(f"{option} takes a number, not `{value}`.") from None


def named_values(
    option: str, items: Sequence[str], kind: Callable[[str], Value]
) -> dict[str, Value]:
    """From repeated `--option name=value`."""
    values = {}
    for item in items:
        try:
            name, value = item.split("=", 1)
            values[name.strip()] = kind(value)
        except ValueError:
            raise TopicsmithError(
                f"{option} takes NAME={'COLUMN' if kind is str else 'NUMBER'}, not `{item}`."
            ) from None
    return values


def refuse_overwriting(out: Path, *inputs: Path | str | None) -> None:
    """A path may be a file, a folder or a pattern. A string names a model, or else its file."""
    for source in filter(None, inputs):
        path = Path(source).expanduser()
        if isinstance(source, Path) and path.is_dir():
            found: Iterable[Path | str] = _inputs_in(path, out)
        elif isinstance(source, Path) and not path.exists():
            found = glob.iglob(str(path), recursive=True)  # noqa: PTH207
        else:
            found = [path]
        if os.path.lexists(out) and any(_is_same(out, file) for file in found):
            raise TopicsmithError(f"{out} is also an input. Choose another name.")


def _inputs_in(folder: Path, out: Path) -> list[Path]:
    """Any of these may be a link to `out`."""
    from topicsmith.corpus.files import is_text_file, visible_files
    from topicsmith.corpus.sources import holds_documents

    names = visible_files(folder)
    only_texts = holds_documents(names)
    is_inside = Path(os.path.realpath(out)).is_relative_to(os.path.realpath(folder))
    if is_inside and (is_text_file(out) or not only_texts):
        raise TopicsmithError(
            f"{out} is inside the input folder {folder}, where it could replace a "
            "document or be read as one. Choose a place outside it."
        )
    return [folder / name for name in names if is_text_file(name) or not only_texts]


def _is_same(path: Path, other: Path | str) -> bool:
    try:
        return path.samefile(other)
    except OSError:
        return False
