"""`topicsmith related`."""

from collections.abc import Sequence

from topicsmith.cli.app import command
from topicsmith.cli.opening import open_experts
from topicsmith.cli.options import AlsoTo, AuthorModel, Output, Repeated
from topicsmith.cli.outputs import check_table
from topicsmith.cli.printing import Row, deliver, print_aligned


@command
def related(
    model: AuthorModel,
    /,
    *,
    author: str | None = None,
    document: int | None = None,
    tag: str | None = None,
    topic: str | None = None,
    kind: Repeated = (),
    top: int = 5,
    out: AlsoTo = None,
    output: Output = Output(),
) -> None:
    """Print the authors, documents, tags and topics nearest to one of any of those.

    Parameters
    ----------
    author
        Start from this author.
    document
        Start from this row of the model's documents, from 0.
    tag
        Start from this tag.
    topic
        Start from this topic, by number or name.
    kind
        Show only this kind: author, document, tag or topic. Can be repeated.
    top
        How many of each kind to show.
    """
    check_table(out, model)
    table = open_experts(model).related(
        author=author, document=document, tag=tag, topic=topic, kinds=kind, top=top
    )
    deliver(table, _show, output.json, out)


def _show(rows: Sequence[Row]) -> None:
    lines = [
        [
            row["kind"] + f" {row['number']}" * (row["number"] is not None),
            f"{row['similarity']:.3f}",
            f"{row['n_documents']:,}",
            " ".join((row["name"] or "").split()),
        ]
        for row in rows
    ]
    print_aligned([["kind", "similarity", "documents", "name"], *lines], "<>><")
