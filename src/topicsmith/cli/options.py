"""Options that several commands share, alone and in groups."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from cyclopts import Parameter

import topicsmith as ts
from topicsmith.errors import TopicsmithError

if TYPE_CHECKING:
    from topicsmith.api.base import TextModel
    from topicsmith.corpus.tokenizer import Tokenizer

Value = TypeVar("Value")

ModelFile = Annotated[Path, Parameter(help="A file written by `fit`.")]
AuthorModel = Annotated[Path, Parameter(help="A file written by `fit`, for a model with authors.")]
Data = Annotated[Path, Parameter(help="The documents, in any format that `fit` reads.")]
Table = Annotated[Path, Parameter(help="The table to write: .csv, .parquet or .jsonl.")]
Period = Annotated[
    str | None,
    Parameter(
        help="hour, day, week, month, quarter, year or decade; chosen from the times unless given."
    ),
]
TimeZone = Annotated[
    str | None, Parameter(help="Where days begin, such as Europe/Paris; UTC unless given.")
]
Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]
Threads = Annotated[int, Parameter(help="Threads to use; -1 is all. The result is the same.")]
Seed = Annotated[int, Parameter(help="The same seed gives the same result.")]
Cluster = Annotated[
    str | None,
    Parameter(help="Run on Dask: a scheduler's address, or local to start workers here."),
]
Shards = Annotated[
    int | None,
    Parameter(help="With --cluster, how many shards to cut the documents into."),
]
Resume = Annotated[
    bool,
    Parameter(help="Go on from the checkpoint of an interrupted run, if there is one."),
]
AlsoTo = Annotated[
    Path | None, Parameter(help="Also write the table to this .csv, .parquet or .jsonl file.")
]
NoDocuments = Annotated[
    bool, Parameter(help="Leave every document's text and title out of the page.")
]
Report = Annotated[Path | None, Parameter(help="Also write a page to explore, as this .html file.")]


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
    column: Repeated = ()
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
        options = {field.name: getattr(self, field.name) for field in fields(Columns)}
        options["header"] = not options.pop("no_header")
        options["columns"] = named_values("--column", options.pop("column"), str)
        return options


@dataclass(frozen=True, kw_only=True)
class Reading(Columns):
    """How to read documents for a fitted model."""

    pretokenized: Annotated[bool, Parameter(group="Words")] = False
    "Split on spaces, instead of tokenising as the model's own documents were."

    def tokenizer(self, model: "TextModel") -> "Tokenizer":
        from topicsmith.corpus.tokenizer import PRETOKENIZED

        return PRETOKENIZED if self.pretokenized else model.tokenizer_

    def corpus(self, model: "TextModel", data: Path) -> "ts.Corpus":
        return ts.read(data, tokenizer=self.tokenizer(model), **self.for_read())


@Parameter(name="*", group="Words")
@dataclass(frozen=True, kw_only=True)
class Words:
    pretokenized: bool = False
    "Split on spaces and filter nothing."
    language: str = "auto"
    "Whose function words to drop, such as german or german,english; or none."
    stop_words: Repeated = ()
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
