"""`topicsmith tag`."""

from pathlib import Path

from topicsmith.cli.app import command
from topicsmith.cli.opening import open_experts
from topicsmith.cli.options import Data, Output, Reading, Table, Threads
from topicsmith.cli.outputs import check_table
from topicsmith.cli.printing import print_json
from topicsmith.notes import note


@command
def tag(
    model: Path,
    data: Data,
    /,
    *,
    out: Table,
    top: int = 3,
    threads: Threads = -1,
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Write the likeliest tags that each document lacks, one row per input row.

    Parameters
    ----------
    model
        A file written by `fit`, for a model with authors, from documents with tags.
    top
        Tags to suggest for each document.
    """
    from topicsmith.storage.tables import write_table

    check_table(out, data, model, reading.vocabulary)
    loaded = open_experts(model).set_params(n_jobs=threads)
    table = loaded.suggest_tags(reading.corpus(loaded, data), top)
    write_table(table, out)
    untagged = table["tag_1"].null_count()
    note(f"Saved {out}: {len(table):,} rows, {untagged:,} of them with no suggestion.")
    if output.json:
        print_json({"out": str(out), "n_rows": len(table), "n_untagged": untagged})
