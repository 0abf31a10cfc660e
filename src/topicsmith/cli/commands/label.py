"""`topicsmith label`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from topicsmith.cli.app import Threads, app
from topicsmith.cli.clustering import Cluster
from topicsmith.cli.opening import Pretokenized, check_out, open_topics
from topicsmith.cli.options import Columns, Output
from topicsmith.cli.printing import print_json
from topicsmith.cli.rows import write_rows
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
    cluster: Cluster = None,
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
    check_out(out, data, model, columns.vocabulary)
    with quiet(output.quiet):
        loaded = open_topics(model, threads)
        counts = write_rows(loaded, "label", data, out, pretokenized, columns, cluster, _counts)
        n_rows, unlabelled = map(sum, zip(*counts, strict=True))
        note(f"Saved {out}: {n_rows:,} rows, {unlabelled:,} of them with no known word.")
    if output.json:
        print_json({"out": str(out), "n_rows": n_rows, "n_unlabelled": unlabelled})


def _counts(table: Any) -> tuple[int, int]:
    return len(table), table["topic"].null_count()
