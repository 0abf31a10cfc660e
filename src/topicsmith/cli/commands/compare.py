"""`topicsmith compare`."""

from pathlib import Path

import topicsmith as ts
from topicsmith.cli.app import command
from topicsmith.cli.options import (
    AlsoTo,
    Cluster,
    Columns,
    Data,
    Output,
    Report,
    Resume,
    Seed,
    Threads,
    Words,
)
from topicsmith.cli.outputs import check_page, check_table
from topicsmith.cli.printing import deliver
from topicsmith.cli.rankings import print_comparison
from topicsmith.cli.resuming import checkpointing
from topicsmith.errors import TopicsmithError
from topicsmith.notes import note


@command
def compare(
    data: Data,
    /,
    *,
    models: str = "lda,pfa",
    topics: str = "10,20,50",
    held_out: float | Path | None = None,
    out: AlsoTo = None,
    report: Report = None,
    resume: Resume = False,
    seed: Seed = 0,
    threads: Threads = -1,
    cluster: Cluster = None,
    columns: Columns = Columns(),
    words: Words = Words(),
    output: Output = Output(),
) -> None:
    """Rank models and sizes by how well they predict documents that they were not fitted to.

    Parameters
    ----------
    models
        Names from `topicsmith models`, or .nomm scripts, separated by commas.
    topics
        Numbers of topics, separated by commas, for the models that take one.
    held_out
        The share of the documents to score, or a file of others; by default a fifth, up to 2,000.
    """
    from topicsmith.api.comparing import compare
    from topicsmith.api.elsewhere import cluster_of

    names, sizes = (
        [x.strip() for x in items.split(",") if x.strip()] for items in (models, topics)
    )
    if not all(map(str.isdecimal, sizes)):
        raise TopicsmithError(
            f"--topics takes numbers, as in 10,20,50, not `{topics}`. "
            "To have one chosen, use `topicsmith fit --topics auto`."
        )
    inputs = data, held_out if isinstance(held_out, Path) else None, columns.vocabulary, *names
    check_table(out, *inputs)
    check_page(report, *inputs)
    with (
        checkpointing(out or report or Path("comparison"), resume),
        cluster_of(cluster, threads) as client,
    ):
        corpus = ts.read(data, **columns.for_read(), **words.for_read())
        others = (
            ts.read(held_out, tokenizer=corpus.tokenizer, **columns.for_read())
            if isinstance(held_out, Path)
            else held_out
        )
        table = compare(
            corpus,
            names,
            map(int, sizes),
            held_out=others,
            random_state=seed,
            n_jobs=threads,
            client=client,
        )
        deliver(table, print_comparison, output.json, out)
        if report is not None:
            ts.comparison_report(table, title=f"Models of {data.name}").save(report)
            note(f"Saved {report}.")
