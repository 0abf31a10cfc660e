"""`topicsmith tag`."""

from pathlib import Path

from topicsmith.cli.app import Threads, app
from topicsmith.cli.opening import Pretokenized, check_out, open_experts, read_for
from topicsmith.cli.options import Columns, Output
from topicsmith.cli.printing import print_json
from topicsmith.notes import note, quiet


@app.command(sort_key=63)
def tag(
    model: Path,
    data: Path,
    /,
    *,
    out: Path,
    top: int = 3,
    pretokenized: Pretokenized = False,
    threads: Threads = -1,
    columns: Columns = Columns(),
    output: Output = Output(),
) -> None:
    """Write the likeliest tags that each document lacks, one row per input row.

    Parameters
    ----------
    model
        A file written by `fit`, for a model with authors, from documents with tags.
    data
        The documents, in any format that `fit` reads.
    out
        The table to write: .csv, .parquet or .jsonl.
    top
        Tags to suggest for each document.
    """
    from topicsmith.storage.tables import write_table

    check_out(out, data, model, columns.vocabulary)
    with quiet(output.quiet):
        loaded = open_experts(model).set_params(n_jobs=threads)
        table = loaded.suggest_tags(read_for(loaded, data, pretokenized, columns), top)
        write_table(table, out)
        untagged = table["tag_1"].null_count()
        note(f"Saved {out}: {len(table):,} rows, {untagged:,} of them with no suggestion.")
    if output.json:
        print_json({"out": str(out), "n_rows": len(table), "n_untagged": untagged})
