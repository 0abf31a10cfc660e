"""`topicsmith label`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from topicsmith.cli.app import Threads, app
from topicsmith.cli.opening import Pretokenized, check_out, open_topics, read_for
from topicsmith.cli.options import Columns, Output
from topicsmith.cli.printing import print_json
from topicsmith.notes import note, quiet


@app.command(sort_key=30)
def label(
    model: Path,
    data: Path,
    /,
    *,
    out: Path,
    pretokenized: Pretokenized = False,
    seed: Annotated[int, Parameter(help="Has no effect: labelling is not random.")] = 0,
    threads: Threads = -1,
    columns: Columns = Columns(),
    output: Output = Output(),
) -> None:
    """Write each document's main topic, one row per input row.

    Parameters
    ----------
    model
        A file written by `fit`.
    data
        The documents, in any format that `fit` reads.
    out
        The table to write: .csv, .parquet or .jsonl.
    """
    from topicsmith.storage.tables import write_table

    check_out(out, data, model, columns.vocabulary)
    with quiet(output.quiet):
        loaded = open_topics(model, threads)
        table = loaded.label(read_for(loaded, data, pretokenized, columns))
        write_table(table, out)
        unlabelled = table["topic"].null_count()
        note(f"Saved {out}: {len(table):,} rows, {unlabelled:,} of them with no known word.")
    if output.json:
        print_json({"out": str(out), "n_rows": len(table), "n_unlabelled": unlabelled})
