"""`topicsmith shares`."""

from topicsmith.cli.app import command
from topicsmith.cli.opening import open_topics
from topicsmith.cli.options import (
    AlsoTo,
    Data,
    ModelFile,
    Output,
    Period,
    Reading,
    Threads,
    TimeZone,
)
from topicsmith.cli.outputs import check_table
from topicsmith.cli.printing import deliver, print_shares


@command
def shares(
    model: ModelFile,
    data: Data,
    /,
    *,
    by: str = "time",
    period: Period = None,
    time_zone: TimeZone = None,
    out: AlsoTo = None,
    threads: Threads = -1,
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Print the topics' shares over time, or by any column. --out and --json have every topic.

    Parameters
    ----------
    by
        The column to group by. A document with several authors or tags counts for each.
    """
    check_table(out, data, model, reading.vocabulary)
    loaded = open_topics(model, threads)
    corpus = reading.corpus(loaded, data)
    table = loaded.shares_by(corpus, by, period, time_zone=time_zone, date_order=reading.date_order)
    deliver(table, print_shares, output.json, out)
