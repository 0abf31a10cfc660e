"""`topicsmith typical`."""

from functools import partial
from pathlib import Path

from topicsmith.cli.app import Threads, app
from topicsmith.cli.opening import AlsoTo, Pretokenized, check_out, open_topics, read_for
from topicsmith.cli.options import Columns, Output
from topicsmith.cli.printing import deliver, print_typical
from topicsmith.notes import quiet


@app.command(sort_key=24)
def typical(
    model: Path,
    data: Path,
    /,
    *,
    topic: str | None = None,
    top: int = 3,
    out: AlsoTo = None,
    pretokenized: Pretokenized = False,
    threads: Threads = -1,
    columns: Columns = Columns(),
    output: Output = Output(),
) -> None:
    """Print the documents that best show what each topic is about.

    Parameters
    ----------
    model
        A file written by `fit`.
    data
        The documents, in any format that `fit` reads.
    topic
        Only this topic, by number or name.
    top
        Documents to show for each topic.
    """
    check_out(out, data, model, columns.vocabulary)
    with quiet(output.quiet):
        loaded = open_topics(model, threads)
        corpus = read_for(loaded, data, pretokenized, columns)
        table = loaded.typical_documents(corpus, top, topic=topic)
        show = partial(print_typical, words=loaded.topics()["words"].to_list())
        deliver(table, show, output.json, out)
