"""Good topics to start from: fit too many to a sample of the text, then merge the most alike.

Local methods leave two themes in one topic and one theme in two, and cannot undo either. With spare
topics every theme gets at least one, and merging then removes the duplicates.
"""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Tokens, offsets
from topicsmith.engine.problem import Problem
from topicsmith.engine.variational.merging import best_merges, merge_gains
from topicsmith.engine.variational.tiled import Tiled, tiled_bytes
from topicsmith.engine.workers import Team
from topicsmith.notes import progress
from topicsmith.numerics.vector import LANES
from topicsmith.storage.checkpoint import remembered
from topicsmith.storage.trees import shaped

MOST_TOPICS = 1000
ALPHA = 0.1
_LEAST_TOKENS, _LEAST_PER_TOPIC = 2000, 20
_SPARE_TOPICS, _TOKENS_PER_SPARE = 44, 100
_SAMPLE_PER_TOPIC, _LEAST_LENGTH = (5000, 20_000), 100  # tokens
# A large prior lets documents spread over topics until those have formed.
_ANNEALED = np.geomspace(0.7, ALPHA, 20)
_PUSH = 1.5
_SHRINKING, _SWEEPS_PER_MERGE = 1.35, 4


def word_prior(n_tokens: float, n_words: int, n_topics: int) -> float:
    """A prior that is worth a small share of a topic's tokens."""
    return min(0.05, 0.03 * n_tokens / (n_topics * n_words))


def largest_sample(n_topics: int) -> int:
    """The most tokens that a search reads."""
    return _SAMPLE_PER_TOPIC[1] * _with_spares(min(n_topics, MOST_TOPICS))


def _with_spares(n_topics: int) -> int:
    return int((n_topics + max(_SPARE_TOPICS, n_topics // 2)) // LANES * LANES)


def search(problem: Problem, team: Team) -> NDArray[np.float32] | None:
    """Counts of words x topics, or None if the corpus or the budget is too small to search."""
    shape = problem.shapes.counts_shape(problem.shapes.network.topic_node)
    return remembered(
        "search",
        lambda: _search(problem, team),
        lambda saved: None if saved is None else shaped(saved, shape, np.float32, 0),
    )


def _search(problem: Problem, team: Team) -> NDArray[np.float32] | None:
    node, settings = problem.shapes.network.topic_node, problem.settings
    n_words, n_topics = problem.shapes.counts_shape(node)
    # Even a tiny corpus is searched for seeded topics, which a random start often loses.
    least = 1 if settings.seed_words else max(_LEAST_TOKENS, _LEAST_PER_TOPIC * n_topics)
    if not 1 < n_topics <= MOST_TOPICS or len(problem.text.ids) < least:
        return None
    most = min(_with_spares(n_topics), len(problem.text.ids) // _TOKENS_PER_SPARE)
    most = max(n_topics + LANES, most)
    per_token = tiled_bytes(1, 1 / max(1.0, problem.text.lengths.mean()), most)
    affordable = int((settings.memory - tiled_bytes(0, n_words, most)) / per_token)
    if affordable < min(len(problem.text.ids), max(least, _LEAST_TOKENS)):
        return None
    rng = np.random.default_rng(settings.seed)
    half = np.minimum(problem.text.lengths, _LEAST_LENGTH).sum() // 2
    wanted = int(np.clip(half, *np.multiply(_SAMPLE_PER_TOPIC, most)))
    text = sample_of(problem.text, min(affordable, wanted), rng)
    state = Tiled(text.bags(n_words), most, team)
    state.scatter(int(rng.integers(2**63)))
    with progress("Finding topics", "sweeps", None) as advance:

        def sweep(alphas: Any) -> None:
            for alpha in alphas:
                state.sweep(alpha, word_prior(len(text.ids), n_words, state.n_topics), _PUSH)
                advance(1)

        sweep(_ANNEALED)
        seeded = _plant_seeds(state, problem, len(text.ids) / len(problem.text.ids))
        sweep([ALPHA] * _SWEEPS_PER_MERGE * bool(len(seeded)))
        while state.n_topics > n_topics:
            fewer = max(n_topics, min(state.n_topics - 1, ceil(state.n_topics / _SHRINKING)))
            gains = merge_gains(state, ALPHA, word_prior(len(text.ids), n_words, state.n_topics))
            seeded = state.merge(*best_merges(gains, state.n_topics - fewer, seeded))[seeded]
            sweep([ALPHA] * _SWEEPS_PER_MERGE)
    return state.word_topic().take([*seeded, *np.delete(np.arange(n_topics), seeded)], axis=1)


def _plant_seeds(state: Tiled, problem: Problem, share: float) -> NDArray[np.int64]:
    """Give each group of seeds to the topic that holds most of them, and return those topics.

    Given to a topic that has not yet formed, seeds would often stay its only words.
    """
    n_seeded = len(problem.settings.seed_words)
    if not n_seeded:
        return np.zeros(0, dtype=np.int64)
    from scipy.optimize import linear_sum_assignment  # slow to import

    seeds = problem.known[problem.shapes.network.topic_node.name][:, :n_seeded].toarray()
    counts = state.word_topic()
    held = (seeds > 0).T @ (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
    topics: NDArray[np.int64] = linear_sum_assignment(held, maximize=True)[1]
    counts.fill(0)
    counts[:, topics] = seeds * share
    state.add(counts)
    return topics


def sample_of(text: Tokens, n_tokens: int, rng: np.random.Generator) -> Tokens:
    """About `n_tokens`. Long documents are thinned first, as more of them tell more than longer."""
    if len(text.ids) <= n_tokens:
        return text
    lengths = text.lengths
    ordered = np.sort(lengths)
    # Capping lengths at ordered[j] keeps those before j whole, and cuts the other `n_cut[j]`.
    whole, n_cut = offsets(ordered)[:-1], np.arange(len(ordered), 0, -1)
    j = np.searchsorted(whole + ordered * n_cut, n_tokens)
    wanted = np.minimum(lengths, max(_LEAST_LENGTH, (n_tokens - whole[j]) // n_cut[j]))
    wanted *= rng.random(len(lengths)) < n_tokens / wanted.sum()
    docs = np.flatnonzero(wanted)
    starts, wanted = offsets(wanted[docs]), wanted[docs]
    # Tokens are taken at even steps, which is fair even if a document is sorted by word.
    places = np.arange(starts[-1]) - np.repeat(starts[:-1] - rng.random(len(docs)), wanted)
    places *= np.repeat(lengths[docs] / wanted, wanted)
    return Tokens(text.ids[np.repeat(text.starts[docs], wanted) + places.astype(np.int64)], starts)
