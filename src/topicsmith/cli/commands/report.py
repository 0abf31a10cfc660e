"""`topicsmith report`."""

from pathlib import Path

from topicsmith.cli.app import Threads, app
from topicsmith.cli.opening import NoDocuments, Pretokenized, check_page, open_topics, read_for
from topicsmith.cli.options import Columns, Output
from topicsmith.cli.printing import print_json
from topicsmith.notes import note, quiet


@app.command(sort_key=28)
def report(
    model: Path,
    data: Path | None = None,
    /,
    *,
    out: Path,
    by: str | None = None,
    period: str | None = None,
    time_zone: str | None = None,
    heading: str | None = None,
    no_documents: NoDocuments = False,
    pretokenized: Pretokenized = False,
    threads: Threads = -1,
    columns: Columns = Columns(),
    output: Output = Output(),
) -> None:
    """Write a page for exploring a model: one HTML file that works offline.

    Parameters
    ----------
    model
        A file written by `fit`.
    data
        Documents, for the topics' coherence, typical documents and shares.
    out
        The .html file to write.
    by
        Show the topics' shares by this column; over time unless given, if there are times.
    period
        hour, day, week, month, quarter, year or decade; chosen from the times unless given.
    time_zone
        Where days begin, such as Europe/Paris; UTC unless given.
    heading
        The page's heading; from the file's name unless given.
    """
    check_page(out, model, data, columns.vocabulary)
    with quiet(output.quiet):
        loaded = open_topics(model, threads)
        loaded.report(
            data and read_for(loaded, data, pretokenized, columns),
            title=heading or f"Topics in {(data or model).name}",
            excerpts=not no_documents,
            by=by,
            period=period,
            time_zone=time_zone,
            date_order=columns.date_order,
        ).save(out)
        note(f"Saved {out}.")
    if output.json:
        print_json({"out": str(out)})
