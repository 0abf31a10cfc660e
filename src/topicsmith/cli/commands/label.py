"""`topicsmith label`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import topicsmith as ts
from topicsmith.cli.app import Threads, app
from topicsmith.cli.options import Columns, Output, refuse_overwriting
from topicsmith.cli.printing import print_json
from topicsmith.notes import note, quiet


@app.command(sort_key=30)
def label(
    model: Path,
    data: Path,
    /,
    *,
    out: Path,
    pretokenized: bool = False,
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
    pretokenized
        Split on spaces, instead of tokenising as the model's own documents were.
    """
    from topicsmith.corpus.corpus import PRETOKENIZED
    from topicsmith.storage.tables import check_table_path, write_table

    refuse_overwriting(out, data, model)
    check_table_path(out)
    with quiet(output.quiet):
        loaded = ts.load(model).set_params(n_jobs=threads)
        tokenizer = PRETOKENIZED if pretokenized else loaded.tokenizer_
        table = loaded.label(ts.read(data, tokenizer=tokenizer, **columns.for_read()))
        write_table(table, out)
        unlabelled = table["topic"].null_count()
        note(f"Saved {out}: {len(table):,} rows, {unlabelled:,} of them with no known word.")
    if output.json:
        print_json({"out": str(out), "n_rows": len(table), "n_unlabelled": unlabelled})
