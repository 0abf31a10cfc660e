"""`topicsmith anomalies`."""

from pathlib import Path
from typing import Literal

import topicsmith as ts
from topicsmith.cli.app import command
from topicsmith.cli.options import Cluster, Data, ModelFile, Output, Reading, Seed, Threads
from topicsmith.cli.outputs import check_table
from topicsmith.cli.printing import print_aligned, print_json
from topicsmith.cli.rows import write_rows
from topicsmith.notes import note

_SHOWN = 10  # rows


@command
def anomalies(
    model: ModelFile,
    data: Data,
    /,
    *,
    out: Path,
    method: Literal["auto", "likelihood", "idf"] = "auto",
    top: int = 5,
    seed: Seed = 0,
    threads: Threads = -1,
    cluster: Cluster = None,
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Write how strange each document is and which words make it so; print the strangest.

    Parameters
    ----------
    out
        The table to write, one row per input row: .csv, .parquet or .jsonl.
    method
        auto and idf average over a document's words; likelihood grows with its length.
    top
        Words to name for each document.
    """
    import polars as pl

    def best(table: pl.DataFrame) -> pl.DataFrame:
        return table.sort("anomaly_score", descending=True, maintain_order=True).head(_SHOWN)

    def digest(table: pl.DataFrame) -> tuple[int, pl.DataFrame]:
        return len(table), best(table)

    check_table(out, data, model, reading.vocabulary)
    loaded = ts.load(model).set_params(n_jobs=threads, random_state=seed)
    asked = {"method": method, "n_words": top}
    found = write_rows(loaded, "anomalies", data, out, reading, cluster, digest, **asked)
    n_rows, strangest = sum(n for n, _ in found), best(pl.concat(rows for _, rows in found))
    if output.json:
        print_json({"out": str(out), "n_rows": n_rows, "strangest": strangest.to_dicts()})
    else:
        keys = [name for name in ("row", "id") if name in strangest.columns]
        lines = [
            [*(str(x[key]) for key in keys), f"{x['anomaly_score']:.2f}", " ".join(x["words"])]
            for x in strangest.to_dicts()
        ]
        print_aligned([[*keys, "score", "words"], *lines], ">" * len(keys) + "><")
    note(f"Saved {out}: {n_rows:,} rows.")
