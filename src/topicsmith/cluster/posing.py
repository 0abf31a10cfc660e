"""A problem for each shard: cut from a whole one, or posed where the workers have read it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np
import polars as pl

from topicsmith.cluster import cuts
from topicsmith.cluster.reading import Spread
from topicsmith.cluster.tasks import Cluster, Future
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.series import as_entries, is_list
from topicsmith.corpus.tokens import Tokens
from topicsmith.engine import fitting
from topicsmith.engine.encoding import Encoding, learn_encoding, require_columns
from topicsmith.engine.problem import Problem, Settings
from topicsmith.script.network import TEXT, Network


def cut_up(cluster: Cluster, problem: Problem, n_shards: int | None) -> list[Future]:
    starts, n_tokens = problem.text.starts, len(problem.text.ids)
    found = cuts.next_documents(starts, cuts.marks(n_tokens, n_shards))
    runs = cuts.runs(found, len(problem.text), n_tokens)
    each = enumerate(zip(runs, cluster.places(len(runs)), strict=True))
    return [cluster.keep(_cut_out(problem, number, rows), at) for number, (rows, (at, _)) in each]


def pose_spread(
    spread: Spread,
    n_shards: int | None,
    network: Network,
    prepared: Callable[[Corpus], Corpus],
    settings: Settings,
) -> tuple[Encoding, Problem, list[Future]]:
    """The whole's encoding; its problem, but with stand-ins for documents; and the shards'."""
    cluster, shards = spread.cluster, spread.shards(n_shards)
    places = cluster.places(len(shards))
    shards = cluster.submit_each(partial(_with_lists, network, prepared), places, shards)
    surveys = cluster.submit_each(partial(_survey, network), places, shards)
    names, n_empty = zip(*map(cluster.result, surveys), strict=True)
    stand_in = _one_of_each(spread, names)
    encoding, documents = learn_encoding(network, stand_in)
    befores = list(accumulate(n_empty, _added, initial=dict.fromkeys(network.list_columns, 0)))
    encoding = replace(encoding, n_anonymous=befores.pop())
    shared = cluster.keep(encoding)
    problems = [
        cluster.submit(partial(_posed, _of_shard(settings, n), before), shared, own, at=at)
        for n, (own, before, (at, _)) in enumerate(zip(shards, befores, places, strict=True))
    ]
    problem = fitting.pose(encoding, documents, stand_in, settings)
    if settings.seed_words:
        counted = cluster.submit_each(fitting.word_frequencies, places, problems)
        problem = fitting.seeded(problem, encoding, sum(map(cluster.result, counted)))
    return encoding, problem, problems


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


def _survey(network: Network, corpus: Corpus) -> tuple[dict[str, pl.Series], dict[str, int]]:
    """Each column's entries, and how many of its lists are empty."""
    entries = {name: corpus.entries(name, corpus.tokenizer) for name in corpus.columns}
    n_empty = {name: int((entries[name].lengths == 0).sum()) for name in network.list_columns}
    names = {name: tokens.vocabulary for name, tokens in entries.items()}
    return names, n_empty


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
