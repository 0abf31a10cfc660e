"""`topicsmith shares`."""

from pathlib import Path

from topicsmith.cli.app import Threads, app
from topicsmith.cli.opening import AlsoTo, Pretokenized, check_out, open_topics, read_for
from topicsmith.cli.options import Columns, Output
from topicsmith.cli.printing import deliver, print_shares
from topicsmith.notes import quiet


@app.command(sort_key=26)
def shares(
    model: Path,
    data: Path,
    /,
    *,
    by: str = "time",
    period: str | None = None,
    time_zone: str | None = None,
    out: AlsoTo = None,
    pretokenized: Pretokenized = False,
    threads: Threads = -1,
    columns: Columns = Columns(),
    output: Output = Output(),
) -> None:
    """Print the topics' shares over time, or by any column. --out and --json have every topic.

    Parameters
    ----------
    model
        A file written by `fit`.
    data
        The documents, in any format that `fit` reads.
    by
        The column to group by. A document with several authors or tags counts for each.
    period
        hour, day, week, month, quarter, year or decade; chosen from the times unless given.
    time_zone
        Where days begin, such as Europe/Paris; UTC unless given.
    """
    check_out(out, data, model, columns.vocabulary)
    with quiet(output.quiet):
        loaded = open_topics(model, threads)
        corpus = read_for(loaded, data, pretokenized, columns)
        table = loaded.shares_by(
            corpus, by, period, time_zone=time_zone, date_order=columns.date_order
        )
        deliver(table, print_shares, output.json, out)
