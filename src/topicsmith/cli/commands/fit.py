"""`topicsmith fit`."""

from collections.abc import Sequence
from pathlib import Path

import topicsmith as ts
from topicsmith.cli.app import command
from topicsmith.cli.options import (
    Cluster,
    Columns,
    NoDocuments,
    Output,
    Repeated,
    Report,
    Resume,
    Seed,
    Shards,
    Threads,
    Words,
    named_values,
)
from topicsmith.cli.outputs import check_model, check_page
from topicsmith.cli.printing import print_topics
from topicsmith.cli.rankings import curve_text
from topicsmith.cli.resuming import checkpointing
from topicsmith.notes import note


@command
def fit(
    data: Path,
    /,
    *,
    out: Path,
    model: str = "auto",
    topics: str | None = None,
    size: Repeated = (),
    prior: Repeated = (),
    sweeps: int | None = None,
    inference: str | None = None,
    pool: str | None = None,
    seed_words: Repeated = (),
    memory: float | None = None,
    criterion: str | None = None,
    smoothing: str | None = None,
    report: Report = None,
    no_documents: NoDocuments = False,
    resume: Resume = False,
    seed: Seed = 0,
    threads: Threads = -1,
    cluster: Cluster = None,
    shards: Shards = None,
    columns: Columns = Columns(),
    words: Words = Words(),
    output: Output = Output(),
) -> None:
    """Learn topics from documents, save the model and print its topics.

    Parameters
    ----------
    data
        CSV, TSV, Parquet, JSON Lines, Excel or a document per line; or a folder or quoted glob of
        tables or of text files.
    out
        The model file to write.
    model
        auto, a name from `topicsmith models`, or a .nomm script.
    topics
        How many topics, or auto to choose by held-out likelihood; 20 unless given.
    size
        Another size that the script names, as NAME=N. Can be repeated.
    prior
        Fix a prior instead of learning it, as NAME=NUMBER. Can be repeated.
    sweeps
        Passes over the corpus; until convergence unless given.
    inference
        auto, gibbs, cvb0 or vb.
    pool
        Learn from short texts joined by hashtag, keyword, user or another column.
    seed_words
        What a topic should be about, as goal,match or with a name as sport=goal,match. Repeat it
        for each topic.
    memory
        Gigabytes that variational inference may use; 1 unless given.
    criterion
        For chordal and poisson-network: qnml, bic or smt.
    smoothing
        For chordal: backoff, bayes or markov.
    """
    from topicsmith.api.choosing import auto_model, choose_model
    from topicsmith.api.elsewhere import cluster_of, shard_count, some_of, training_source

    check_page(report, data, out, model, columns.vocabulary)
    check_model(out, data, model, columns.vocabulary)
    sizes, priors = named_values("--size", size, int), named_values("--prior", prior, float)
    seeds, names = _seeds(seed_words)
    options = {
        "n_sweeps": sweeps,
        "inference": inference,
        "pool": pool,
        "seed_words": seeds or None,
        "memory_gb": memory,
        "criterion": criterion,
        "smoothing": smoothing,
        "random_state": seed,
        "n_jobs": threads,
    }
    options = {name: value for name, value in options.items() if value is not None}
    chosen = choose_model(model, _number_of_topics(topics), sizes, priors, **options)
    shards = shard_count(shards, cluster)
    if cluster is not None:
        chosen._check_for_cluster()
    with checkpointing(out, resume), cluster_of(cluster, threads) as client:
        source = training_source(ts.Files(data, **columns.for_read(), **words.for_read()), client)
        corpus = some_of(source)
        language = corpus.tokenizer.language
        note(
            f"Read {len(source):,} documents: {source.n_tokens:,} tokens "
            f"of {corpus.shape[1]:,} words"
            + (f", without {language.title()} function words." if language else ".")
        )
        if model == "auto":
            chosen = auto_model(corpus, chosen.n_topics, **priors, **options)
        if topics == "auto":
            from topicsmith.api.topic_count import choose_topics
            from topicsmith.api.trials import unfitted

            n_topics, curve = choose_topics(chosen, corpus, max(1, len(seeds)))
            note(curve_text(curve.to_dicts()))
            chosen = unfitted(chosen, n_topics)
        where = {} if client is None else {"client": client, "n_shards": shards}
        chosen.fit(source, **where).name_topics(names).save(out)
        print_topics(chosen.topics().to_dicts(), output.json)
        note(f"Saved {out}.")
        if report is not None:
            title = f"Topics in {data.name}"
            if len(corpus) < len(source):
                title += f" (a sample of its {len(source):,} documents)"
            chosen.report(corpus, title=title, excerpts=not no_documents).save(report)
            note(f"Saved {report}.")


def _number_of_topics(text: str | None) -> int | None:
    """For auto, any number that a model's checks accept."""
    try:
        return None if text is None else 20 if text == "auto" else int(text)
    except ValueError:
        raise ts.TopicsmithError(f"--topics takes a whole number or auto, not `{text}`.") from None


def _seeds(items: Sequence[str]) -> tuple[list[list[str]], dict[int, str]]:
    """Each topic's words, and the names of those that have one."""
    from topicsmith.api.naming import renamed

    parts = [item.rpartition("=") for item in items]
    names = renamed({}, [name for name, _, _ in parts], len(parts))
    return [words.replace(",", " ").split() for _, _, words in parts], names
