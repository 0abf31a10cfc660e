"""`topicsmith update`."""

from pathlib import Path

from topicsmith.cli.app import command
from topicsmith.cli.opening import open_topics
from topicsmith.cli.options import ModelFile, Output, Reading, Resume, Seed, Threads
from topicsmith.cli.outputs import check_model
from topicsmith.cli.printing import print_topics
from topicsmith.cli.resuming import checkpointing
from topicsmith.errors import TopicsmithError
from topicsmith.notes import note


@command
def update(
    model: ModelFile,
    data: Path,
    /,
    *,
    out: Path,
    resume: Resume = False,
    seed: Seed = 0,
    threads: Threads = -1,
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Learn from more documents. Topics keep their numbers and names.

    Parameters
    ----------
    data
        The new documents only, in any format that `fit` reads.
    out
        The model file to write; it may be MODEL itself.
    """
    from topicsmith.api.scripted import ScriptedModel

    check_model(out, data, reading.vocabulary)
    with checkpointing(out, resume):
        loaded = open_topics(model, threads)
        if not isinstance(loaded, ScriptedModel):
            raise TopicsmithError(f"A {type(loaded).__name__} cannot be updated. Fit a new one.")
        corpus, n_words = reading.corpus(loaded, data), len(loaded.vocabulary_)
        loaded.set_params(random_state=seed).partial_fit(corpus).save(out)
        print_topics(loaded.topics().to_dicts(), output.json)
        n_new = len(loaded.vocabulary_) - n_words
        note(f"Saved {out}, with {len(corpus):,} more documents and {n_new:,} new words.")
