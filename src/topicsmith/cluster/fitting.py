"""A fit on a cluster, from a corpus in this process or from one that the workers have read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from topicsmith.cluster import cuts
from topicsmith.cluster.reading import Spread
from topicsmith.cluster.solving import solve
from topicsmith.cluster.tasks import Cluster, Future
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.lexicon import require_words
from topicsmith.corpus.series import as_entries, is_list
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.engine import fitting
from topicsmith.engine.assignments import Gathered
from topicsmith.engine.encoding import Encoding, learn_encoding, require_columns
from topicsmith.engine.fitted import Fitted, LeftOut, Overview
from topicsmith.engine.live import without_dead
from topicsmith.engine.methods import Solution
from topicsmith.engine.problem import Problem, Settings
from topicsmith.script.network import TEXT, Network


def fit(
    cluster: Cluster,
    n_shards: int | None,
    network: Network,
    source: Corpus | Spread,
    prepared: Callable[[Corpus], Corpus],
    settings: Settings,
) -> Fitted:
    """`prepared` names columns as the script does; a `Corpus` must have been through it."""
    if isinstance(source, Spread):
        return _fit_spread(source, n_shards, network, prepared, settings)
    return _fit_corpus(cluster, n_shards, network, source, settings)


def _fit_corpus(
    cluster: Cluster, n_shards: int | None, network: Network, corpus: Corpus, settings: Settings
) -> Fitted:
    def solver(problem: Problem) -> Solution:
        starts = problem.text.starts
        found = cuts.next_documents(starts, cuts.marks(int(starts[-1]), n_shards))
        runs = cuts.runs(found, len(problem.text), int(starts[-1]))
        problems = [
            cluster.keep(_cut_out(problem, number, rows), at)
            for number, (rows, (at, _)) in enumerate(
                zip(runs, cluster.places(len(runs)), strict=True)
            )
        ]
        return _solved(cluster, problem, problems, int(starts[-1]), gathers=True)

    return fitting.fit(network, corpus, settings, solver)


def _fit_spread(
    spread: Spread,
    n_shards: int | None,
    network: Network,
    prepared: Callable[[Corpus], Corpus],
    settings: Settings,
) -> Fitted:
    """Only a sample of the documents comes to this machine."""
    require_words(spread.sample)
    cluster, shards = spread.cluster, spread.shards(n_shards)
    places = [at for at, _ in cluster.places(len(shards))]

    def on_each(task: Callable[..., Any], *shared: Future) -> list[Future]:
        each = zip(shards, places, strict=True)
        return [cluster.submit(task, *shared, own, at=at) for own, at in each]

    shards = on_each(partial(_with_lists, network, prepared))
    names, n_empty, frequencies = zip(
        *map(cluster.result, on_each(partial(_survey, network))), strict=True
    )
    stand_in = _one_of_each(spread, names)
    encoding, documents = learn_encoding(network, stand_in)
    befores = list(accumulate(n_empty, _added, initial=dict.fromkeys(network.list_columns, 0)))
    encoding = replace(encoding, n_anonymous=befores.pop())
    shared = cluster.keep(encoding)
    problems = [
        cluster.submit(partial(_posed, _of_shard(settings, n), before), shared, own, at=at)
        for n, (own, before, at) in enumerate(zip(shards, befores, places, strict=True))
    ]
    shards.clear()  # the workers may now forget them
    problem = fitting.pose(encoding, documents, stand_in, settings)
    if settings.seed_words:
        problem = fitting.seeded(problem, encoding, np.sum(frequencies, axis=0))
    solution = _solved(cluster, problem, problems, spread.n_tokens, gathers=False)
    fitted = fitting.concluded(problem, encoding, documents, solution, {})
    some = Overview.sampled(
        fitted.fold_in, encoding.encode(prepared(spread.sample)), settings.n_jobs
    )
    overview = replace(some, weights=some.weights * len(spread) / len(spread.sample))
    return replace(fitted, training=LeftOut(overview))


def _solved(
    cluster: Cluster, problem: Problem, problems: Sequence[Future], n_tokens: int, gathers: bool
) -> Solution:
    estimates, trace, sampler = solve(cluster, problem, problems, n_tokens)
    network, parts = sampler.network, sampler.assignments() if gathers else [{}]
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if (node := network.rate_node) and node.capped:
        uses = sampler.snapshots()[network.topic_node.name].sum(axis=0)
        estimates, numbers = without_dead(estimates, node, uses)
        values = {name: numbers[own].astype(np.int32) for name, own in values.items()}
    return estimates, trace, Gathered(values) if gathers else None


def _of_shard(settings: Settings, number: int) -> Settings:
    seed = np.random.SeedSequence(settings.seed, spawn_key=[number]).generate_state(1, np.uint64)
    return replace(settings, seed=int(seed[0]))


def _cut_out(problem: Problem, number: int, rows: range) -> Problem:
    """Known counts are in the shared tables once, and are no shard's own."""
    whole, ends = problem.documents, (rows.start, rows.stop)
    documents = replace(
        whole,
        tokens={name: tokens.run(*ends) for name, tokens in whole.tokens.items()},
        lists={name: lists.run(*ends) for name, lists in whole.lists.items()},
        n_unknown=whole.n_unknown[slice(*ends)],
    )
    loop = problem.shapes.network.text_loop
    text = documents.of(loop) if problem.text is whole.of(loop) else problem.text.run(*ends)
    settings = _of_shard(problem.settings, number)
    return replace(problem, settings=settings, documents=documents, text=text, known={})


def _other_columns(network: Network) -> list[str]:
    looped = (loop.column for loop in network.loops if loop.column != TEXT)
    return list(dict.fromkeys([*looped, *network.list_columns]))


def _with_lists(network: Network, prepared: Callable[[Corpus], Corpus], corpus: Corpus) -> Corpus:
    """Names are told apart once, or those of the other shards could change how a cell is split."""
    corpus = prepared(corpus)
    require_columns(network, corpus)
    columns = {name: corpus.column(name).alias(name) for name in _other_columns(network)}
    lists = {n: c if n == "title" and not is_list(c) else as_entries(c) for n, c in columns.items()}
    return replace(corpus, raw=None, columns=lists)


def _survey(
    network: Network, corpus: Corpus
) -> tuple[dict[str, pl.Series], dict[str, int], Offsets]:
    """Each column's entries; how many lists are empty; and how many tokens each word has."""
    entries = {name: corpus.entries(name, corpus.tokenizer) for name in corpus.columns}
    n_empty = {name: int((entries[name].lengths == 0).sum()) for name in network.list_columns}
    names = {name: tokens.vocabulary for name, tokens in entries.items()}
    return names, n_empty, corpus.tokens.word_counts(corpus.shape[1])


def _one_of_each(spread: Spread, names: Sequence[dict[str, pl.Series]]) -> Corpus:
    """Documents that have every word and entry between them, and so the same encoding."""
    words = spread.learnt.counts.words.filter(spread.learnt.kept)
    columns = {name: pl.concat([own[name] for own in names]) for name in names[0]}
    n_rows = max([len(words), *map(len, columns.values())])
    starts = np.minimum(np.arange(n_rows + 1), len(words))
    tokens = Tokens(np.arange(len(words), dtype=np.int32), starts, words)
    lists = {
        name: found.extend_constant(None, n_rows - len(found)).reshape((-1, 1)).arr.to_list()
        for name, found in columns.items()
    }
    corpus = Corpus(tokens, np.ones(len(words), dtype=np.bool_), spread.learnt.tokenizer)
    return corpus.with_columns(lists)


def _added(one: dict[str, int], other: dict[str, int]) -> dict[str, int]:
    return {name: count + other[name] for name, count in one.items()}


def _posed(
    settings: Settings, n_before: dict[str, int], encoding: Encoding, corpus: Corpus
) -> Problem:
    """This shard's anonymous entries are numbered after the `n_before` of the earlier shards."""
    earlier = replace(encoding, n_anonymous=n_before)
    documents = learn_encoding(encoding.network, corpus, earlier)[1]
    return fitting.pose(encoding, documents, corpus, settings)
