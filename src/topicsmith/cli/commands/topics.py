"""`topicsmith topics`."""

from pathlib import Path
from typing import Literal

from topicsmith.cli.app import command
from topicsmith.cli.opening import open_topics
from topicsmith.cli.options import AlsoTo, ModelFile, Output, Reading
from topicsmith.cli.outputs import check_table
from topicsmith.cli.printing import deliver, print_topics
from topicsmith.errors import TopicsmithError
from topicsmith.notes import note


@command
def topics(
    model: ModelFile,
    data: Path | None = None,
    /,
    *,
    top: int = 10,
    relevance: float = 1.0,
    coherence: Literal["npmi", "umass"] | None = None,
    window: int | None = None,
    out: AlsoTo = None,
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Print a model's topics: their share of all tokens, and their likeliest words.

    Parameters
    ----------
    data
        Documents in which to measure each topic's coherence.
    top
        Words to show for each topic.
    relevance
        From 1, which ranks words by probability, to 0, by how specific they are. Try 0.6.
    coherence
        The measure of coherence; npmi unless given.
    window
        Measure it in sliding windows of this many words, instead of whole documents.
    """
    if data is None and (coherence or window is not None):
        raise TopicsmithError("Coherence needs documents: topicsmith topics MODEL DATA.")
    check_table(out, model, data, reading.vocabulary)
    loaded = open_topics(model)
    if data is None and out is None:
        print_topics(loaded._topic_rows(top, relevance), output.json)
        return
    if data is None:
        table = loaded.topics(top, relevance=relevance)
    else:
        corpus, measure = reading.corpus(loaded, data), coherence or "npmi"
        table = loaded.coherence(corpus, measure, window=window, n_words=top, relevance=relevance)
        if len(scores := table["coherence"].drop_nulls().to_numpy()):
            note(f"Mean coherence ({measure}): {scores.mean():.3f}.")
    deliver(table, print_topics, output.json, out)
