"""`topicsmith experts`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import topicsmith as ts
from topicsmith.cli.app import command
from topicsmith.cli.opening import open_experts
from topicsmith.cli.options import AuthorModel, Output, Reading, Repeated
from topicsmith.cli.printing import Row, deliver, harmless
from topicsmith.notes import note

if TYPE_CHECKING:
    from topicsmith.api.experts import ExpertSearch

_PROSE = ("", ".txt", ".md", ".rst", ".tex")


@command
def experts(
    model: AuthorModel,
    /,
    *query: str,
    tag: Repeated = (),
    document: Path | None = None,
    row: int | None = None,
    exclude: Repeated = (),
    exclude_coauthors: bool = False,
    method: Literal["blend", "topics"] = "blend",
    top: int = 10,
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Print who knows about some words or tags, or could review a document, and why.

    Parameters
    ----------
    query
        The words to look for.
    tag
        A tag to look for; untagged work on its topics is found too. Can be repeated.
    document
        In place of words: a text file, or a table. A record's own authors are excluded.
    row
        Which record of that table, from 0.
    exclude
        An author to leave out, or several with semicolons. Can be repeated.
    exclude_coauthors
        Also leave out everyone who has written with an excluded author.
    method
        blend uses topics and the words of each author's documents; topics uses topics alone.
    top
        Experts to show.
    """
    if document is not None and query:
        raise ts.TopicsmithError("Give words or --document, not both.")
    if document is None and (row is not None or reading.for_read() != Reading().for_read()):
        raise ts.TopicsmithError(
            "--row and the column options describe a --document. To look for a tag, use --tag."
        )
    loaded = open_experts(model)
    table = loaded.experts(
        _read(loaded, document, row, reading) if document else " ".join(query),
        tags=tag,
        exclude=exclude,
        exclude_coauthors=exclude_coauthors,
        method=method,
        top=top,
    )
    if table.is_empty():
        note("Nobody matches: the documents that do have no author, or only excluded ones.")
    deliver(table, _show, output.json, None)


def _read(
    model: "ExpertSearch", path: Path, row: int | None, reading: Reading
) -> "str | ts.Corpus":
    from topicsmith.corpus.files import read_text

    if row is None and path.suffix.lower() in _PROSE and not path.is_dir():
        if not (text := read_text(path)).strip():
            raise ts.DataError(f"{path} is empty.")
        return text
    corpus = reading.corpus(model, path)
    if (row is None and len(corpus) != 1) or not 0 <= (row or 0) < len(corpus):
        raise ts.DataError(f"{path} has {len(corpus):,} records. Choose one with --row, from 0.")
    return corpus[row or 0]


def _show(rows: Sequence[Row]) -> None:
    for rank, row in enumerate(rows, 1):
        evidence = row["evidence"]
        n_documents = f"{evidence['n_documents']:,} document" + "s" * (evidence["n_documents"] != 1)
        lines = [f"{rank}. {row['author']} (score {row['score']:.2f}, {n_documents})"]
        lines += [f"   {k}: {', '.join(evidence[k])}" for k in ("words", "tags") if evidence[k]]
        for topic in evidence["topics"]:
            lines.append(f"   topic {topic['topic']}: {topic['name'] or ' '.join(topic['words'])}")
        for found in evidence["documents"]:
            title = " ".join((found["title"] or found["id"] or "").split())
            lines.append(f"   row {found['row']}" + f": {title}" * bool(title))
        print("\n" * (rank > 1) + "\n".join(map(harmless, lines)))
