"""`topicsmith label`."""

from typing import Annotated, Any

from cyclopts import Parameter

from topicsmith.cli.app import command
from topicsmith.cli.opening import open_topics
from topicsmith.cli.options import Cluster, Data, ModelFile, Output, Reading, Table, Threads
from topicsmith.cli.outputs import check_table
from topicsmith.cli.printing import print_json
from topicsmith.cli.rows import write_rows
from topicsmith.notes import note


@command
def label(
    model: ModelFile,
    data: Data,
    /,
    *,
    out: Table,
    seed: Annotated[int, Parameter(help="Has no effect: labelling is not random.")] = 0,
    threads: Threads = -1,
    cluster: Cluster = None,
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Write each document's main topic, one row per input row."""
    check_table(out, data, model, reading.vocabulary)
    loaded = open_topics(model, threads)
    counts = write_rows(loaded, "label", data, out, reading, cluster, _counts)
    n_rows, unlabelled = map(sum, zip(*counts, strict=True))
    note(f"Saved {out}: {n_rows:,} rows, {unlabelled:,} of them with no known word.")
    if output.json:
        print_json({"out": str(out), "n_rows": n_rows, "n_unlabelled": unlabelled})


def _counts(table: Any) -> tuple[int, int]:
    return len(table), table["topic"].null_count()
