"""Particles for a document's tokens under BPFA, which absorb its words one at a time.

Given the other words' tokens, n_k of them in topic k, the odds that word w is present are expm1(R),
where R = sum_k (r_k + n_k) G_kw and G_kw = -log(1 - p_k phi_kw).

A population lists its particles end to end: each is how many topics it has, then each topic with
its count. A `model` is r; G, words x topics; and each word's R in an empty document.
"""

import math
from typing import Any

import numpy as np

from topicsmith.likelihood.discrete import draw_block, unit
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.random import random_bits
from topicsmith.numerics.span import Span, part, row, span

LARGEST_RATE = 500.0  # keeps the odds within float64, and a word's tokens few enough to draw
# Where no particle adds more than this to R, expm1 of its mean is within 2% of the mean of expm1.
_NEARLY_LINEAR = 0.04


@inlined
def _weigh(population: Span, gains: Span, floor: float, odds: Span) -> float:
    """Set each particle's `odds` for a word, and return their sum."""
    total, at = 0.0, 0
    for i in range(len(odds)):
        rate, stop = floor, at + 1 + 2 * population[at]
        for j in range(at + 1, stop, 2):
            rate += population[j + 1] * gains[population[j]]
        odds[i] = math.expm1(min(rate, LARGEST_RATE))
        total += odds[i]
        at = stop
    return total


@kernel
def absorb(words: Any, key: int, before: Any, turns: Any, model: Any, odds: Any, room: Any) -> None:
    """For each word, resample by its odds and draw its tokens. Some topic must be able to emit it.

    The two rows of `turns` are written in turn, the first one last. `room` is six rows of zeros,
    one topic wide: two of floats, and four of whole numbers.
    """
    r, n_topics, weights = span(model[0]), len(model[0]), span(odds)
    prior, chances = row(span(room[0]), 0, n_topics), row(span(room[0]), 1, n_topics)
    counts, used = row(span(room[1]), 0, n_topics), row(span(room[1]), 1, n_topics)
    topics, sizes = row(span(room[1]), 2, n_topics), row(span(room[1]), 3, n_topics)
    old = span(before)
    for n in range(len(words)):
        new = row(span(turns), (len(words) - 1 - n) % 2, len(before))
        gains, word_key = row(span(model[1]), words[n], n_topics), random_bits(key, words[n])
        running = 0.0
        for k in range(n_topics):
            running += r[k] * gains[k]
            prior[k], chances[k] = running, -math.expm1(-gains[k])
        gap = _weigh(old, gains, running, weights) / len(weights)
        parent, at, end, passed = 0, 0, 0, weights[0]
        for i in range(len(weights)):
            while passed < (i + unit(word_key, 0)) * gap and parent < len(weights) - 1:
                parent, at = parent + 1, at + 1 + 2 * old[at]
                passed += weights[parent]
            n_used = old[at]
            for j in range(n_used):
                used[j] = old[at + 2 * j + 1]
                counts[used[j]] = old[at + 2 * j + 2]
            own, own_key = part(used, 0, n_used), random_bits(word_key, i + 1)
            for j in range(draw_block(prior, gains, chances, own, counts, own_key, topics, sizes)):
                if counts[topics[j]] == 0:
                    used[n_used] = topics[j]
                    n_used += 1
                counts[topics[j]] += sizes[j]
            new[end] = n_used
            for j in range(n_used):
                new[end + 2 * j + 1], new[end + 2 * j + 2] = used[j], counts[used[j]]
                counts[used[j]] = 0
            end += 1 + 2 * n_used
        old = new


@kernel
def mean_odds(words: Any, population: Any, model: Any, odds: Any) -> Any:
    """For each of `words`, its odds averaged over the population."""
    n_topics, at = len(model[0]), 0
    mean, most, found = np.zeros(n_topics), np.zeros(n_topics), np.zeros(len(words))
    for _ in range(len(odds)):
        stop = at + 1 + 2 * population[at]
        for j in range(at + 1, stop, 2):
            mean[population[j]] += population[j + 1] / len(odds)
            most[population[j]] = max(most[population[j]], population[j + 1])
        at = stop
    for n in range(len(words)):
        gains, floor = row(span(model[1]), words[n], n_topics), model[2][words[n]]
        typical = largest = 0.0
        for k in range(n_topics):
            typical += mean[k] * gains[k]
            largest += most[k] * gains[k]
        if largest <= _NEARLY_LINEAR:
            found[n] = math.expm1(min(floor + typical, LARGEST_RATE))
        else:
            found[n] = _weigh(span(population), gains, floor, span(odds)) / len(odds)
    return found
