"""`topicsmith coauthors`."""

from collections.abc import Sequence
from pathlib import Path

import topicsmith as ts
from topicsmith.cli.app import command
from topicsmith.cli.opening import open_experts
from topicsmith.cli.options import AuthorModel, Output
from topicsmith.cli.outputs import check_file, check_table
from topicsmith.cli.printing import Row, deliver, print_aligned, print_json
from topicsmith.notes import note


@command
def coauthors(
    model: AuthorModel,
    author: str | None = None,
    /,
    *,
    out: Path | None = None,
    output: Output = Output(),
) -> None:
    """Print who has written with whom, or write the co-author graph.

    Parameters
    ----------
    author
        Only this author's co-authors; otherwise every pair.
    out
        Write a table (.csv, .parquet or .jsonl) or the whole graph (.graphml) instead.
    """
    from topicsmith.storage.tables import write_table

    if out is None:
        deliver(open_experts(model).coauthors(author), _show, output.json, None)
        return
    if out.suffix.lower() != ".graphml":
        check_table(out, model)
        write_table(open_experts(model).coauthors(author), out)
    elif author is None:
        check_file(out, model)
        open_experts(model).save_coauthors(out)
    else:
        raise ts.TopicsmithError("A .graphml file holds every author, so name none.")
    note(f"Saved {out}.")
    if output.json:
        print_json({"out": str(out)})


def _show(rows: Sequence[Row]) -> None:
    lines = [[row["author"], row["coauthor"], f"{row['n_documents']:,}"] for row in rows]
    print_aligned([["author", "coauthor", "documents"], *lines], "<<>")
