"""`topicsmith fit`."""

from pathlib import Path

import topicsmith as ts
from topicsmith.cli.app import Repeated, Seed, Threads, app
from topicsmith.cli.options import Columns, Output, Words, named_values, refuse_overwriting
from topicsmith.cli.printing import print_topics
from topicsmith.notes import note, quiet
from topicsmith.storage.atomic import check_writable


@app.command(sort_key=10)
def fit(
    data: Path,
    /,
    *,
    out: Path,
    model: str = "auto",
    topics: int | None = None,
    size: Repeated = (),
    prior: Repeated = (),
    sweeps: int | None = None,
    criterion: str | None = None,
    smoothing: str | None = None,
    seed: Seed = 0,
    threads: Threads = -1,
    columns: Columns = Columns(),
    words: Words = Words(),
    output: Output = Output(),
) -> None:
    """Learn topics from documents, save the model and print its topics.

    Parameters
    ----------
    data
        CSV, TSV, Parquet, JSON Lines, Excel, a document per line, or a folder of text files.
    out
        The model file to write.
    model
        auto, a name from `topicsmith models`, or a .nomm script.
    topics
        How many topics; 20 unless given.
    size
        Another size that the script names, as NAME=N. Can be repeated.
    prior
        Fix a prior instead of learning it, as NAME=NUMBER. Can be repeated.
    sweeps
        Passes over the corpus; until convergence unless given.
    criterion
        For chordal and poisson-network: qnml, bic or smt.
    smoothing
        For chordal: backoff, bayes or markov.
    """
    from topicsmith.api.choosing import choose_model

    check_writable(out)
    refuse_overwriting(out, data, Path(model))
    sizes, priors = named_values("--size", size, int), named_values("--prior", prior, float)
    chosen = choose_model(
        model,
        topics,
        sizes,
        priors,
        n_sweeps=sweeps,
        criterion=criterion,
        smoothing=smoothing,
        random_state=seed,
        n_jobs=threads,
    )
    with quiet(output.quiet):
        corpus = ts.read(data, **columns.for_read(), **words.for_read())
        language = corpus.tokenizer.language
        note(
            f"Read {len(corpus):,} documents: {corpus.n_tokens:,} tokens "
            f"of {corpus.shape[1]:,} words"
            + (f", without {language.title()} function words." if language else ".")
        )
        chosen.fit(corpus).save(out)
        print_topics(chosen.topics().to_dicts(), output.json)
        note(f"Saved {out}.")
