"""`topicsmith update`."""

from pathlib import Path

from topicsmith.cli.app import Seed, Threads, app
from topicsmith.cli.opening import Pretokenized, open_topics, read_for
from topicsmith.cli.options import Columns, Output, refuse_overwriting
from topicsmith.cli.printing import print_topics
from topicsmith.cli.resuming import Resume, checkpointing
from topicsmith.errors import TopicsmithError
from topicsmith.notes import note, quiet
from topicsmith.storage.atomic import check_writable


@app.command(sort_key=12)
def update(
    model: Path,
    data: Path,
    /,
    *,
    out: Path,
    pretokenized: Pretokenized = False,
    resume: Resume = False,
    seed: Seed = 0,
    threads: Threads = -1,
    columns: Columns = Columns(),
    output: Output = Output(),
) -> None:
    """Learn from more documents. Topics keep their numbers and names.

    Parameters
    ----------
    model
        A file written by `fit`.
    data
        The new documents only, in any format that `fit` reads.
    out
        The model file to write; it may be MODEL itself.
    """
    from topicsmith.api.scripted import ScriptedModel

    check_writable(out)
    refuse_overwriting(out, data, columns.vocabulary)
    with quiet(output.quiet), checkpointing(out, resume):
        loaded = open_topics(model, threads)
        if not isinstance(loaded, ScriptedModel):
            raise TopicsmithError(f"A {type(loaded).__name__} cannot be updated. Fit a new one.")
        corpus, n_words = read_for(loaded, data, pretokenized, columns), len(loaded.vocabulary_)
        loaded.set_params(random_state=seed).partial_fit(corpus).save(out)
        print_topics(loaded.topics().to_dicts(), output.json)
        n_new = len(loaded.vocabulary_) - n_words
        note(f"Saved {out}, with {len(corpus):,} more documents and {n_new:,} new words.")
