"""`topicsmith report`."""

from pathlib import Path

from topicsmith.cli.app import command
from topicsmith.cli.opening import open_topics
from topicsmith.cli.options import (
    ModelFile,
    NoDocuments,
    Output,
    Period,
    Reading,
    Threads,
    TimeZone,
)
from topicsmith.cli.outputs import check_page
from topicsmith.cli.printing import print_json
from topicsmith.notes import note


@command
def report(
    model: ModelFile,
    data: Path | None = None,
    /,
    *,
    out: Path,
    by: str | None = None,
    period: Period = None,
    time_zone: TimeZone = None,
    heading: str | None = None,
    no_documents: NoDocuments = False,
    threads: Threads = -1,
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Write a page for exploring a model: one HTML file that works offline.

    Parameters
    ----------
    data
        Documents, for the topics' coherence, typical documents and shares.
    out
        The .html file to write.
    by
        Show the topics' shares by this column; over time unless given, if there are times.
    heading
        The page's heading; from the file's name unless given.
    """
    check_page(out, model, data, reading.vocabulary)
    loaded = open_topics(model, threads)
    loaded.report(
        data and reading.corpus(loaded, data),
        title=heading or f"Topics in {(data or model).name}",
        excerpts=not no_documents,
        by=by,
        period=period,
        time_zone=time_zone,
        date_order=reading.date_order,
    ).save(out)
    note(f"Saved {out}.")
    if output.json:
        print_json({"out": str(out)})
