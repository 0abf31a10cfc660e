"""`topicsmith typical`."""

from functools import partial

from topicsmith.cli.app import command
from topicsmith.cli.opening import open_topics
from topicsmith.cli.options import AlsoTo, Data, ModelFile, Output, Reading, Threads
from topicsmith.cli.outputs import check_table
from topicsmith.cli.printing import deliver, print_typical


@command
def typical(
    model: ModelFile,
    data: Data,
    /,
    *,
    topic: str | None = None,
    top: int = 3,
    out: AlsoTo = None,
    threads: Threads = -1,
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Print the documents that best show what each topic is about.

    Parameters
    ----------
    topic
        Only this topic, by number or name.
    top
        Documents to show for each topic.
    """
    check_table(out, data, model, reading.vocabulary)
    loaded = open_topics(model, threads)
    corpus = reading.corpus(loaded, data)
    table = loaded.typical_documents(corpus, top, topic=topic)
    show = partial(print_typical, words=loaded.topics()["words"].to_list())
    deliver(table, show, output.json, out)
