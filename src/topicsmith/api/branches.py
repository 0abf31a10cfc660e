"""Hierarchies of topics, as a page shows them."""

from __future__ import annotations

import numpy as np

from topicsmith.deferred import pl
from topicsmith.engine.arrays import at_least
from topicsmith.engine.fitted import Fitted
from topicsmith.report.charts import clipped
from topicsmith.report.topics import Branch

_MOST_BRANCHES, _MOST_CHILDREN, _LEAST_CHILD = 5_000, 12, 0.02


def topic_labels(table: pl.DataFrame) -> list[str]:
    return [
        clipped(f"{row['topic']} · {row.get('name') or ' '.join(row['words'])}", 100)
        for row in table.to_dicts()
    ]


def super_topics(fit: Fitted, topics: pl.DataFrame, emit: bool, stops: int) -> list[Branch]:
    """Each of Pachinko's super-topics, over the topics that take most of its tokens.

    If they `emit`, the root and super-topics are topics too. `stops` is 1 if a path can end early.
    """
    labels = topic_labels(topics)
    overview = fit.training.overview
    weights = overview.weights[None]
    totals = {n: at_least(weights @ t.matrix(), 0) for n, t in overview.expected.items()}
    paths = fit.fold_in.local_counts(fit.encoding.network.nodes["thetas"], totals)[0]
    first = len(labels) - paths.shape[1] + stops
    branches = []
    for upper, tokens in enumerate(paths[stops:]):
        shares = tokens[stops:] / max(tokens.sum(), 1e-12)
        best = np.argsort(-shares, kind="stable")[:_MOST_CHILDREN].tolist()
        children = [
            Branch(labels[first + n], shares[n], first + n)
            for n in best
            if shares[n] >= _LEAST_CHILD or n == best[0]
        ]
        label, topic = (labels[1 + upper], 1 + upper) if emit else (f"Super-topic {upper}", None)
        branches.append(Branch(label, tokens.sum() / max(paths.sum(), 1e-12), topic, children))
    branches.sort(key=lambda branch: -branch.share)
    return [Branch(labels[0], 1.0, 0, branches)] if emit else branches


def tree_branches(table: pl.DataFrame, remarks: list[str]) -> list[Branch]:
    """From a latent tree's `hierarchy`."""
    if len(table) > _MOST_BRANCHES:
        remarks.append(
            f"The hierarchy has the highest {_MOST_BRANCHES:,} of {len(table):,} topics."
        )
        table = table.sort("level", descending=True, maintain_order=True).head(_MOST_BRANCHES)
    rows = table.select("topic", "size", "parent").rows()
    branches = {
        n: Branch(s, size, n) for (n, size, _), s in zip(rows, topic_labels(table), strict=True)
    }
    tops: list[Branch] = []
    for number, _, parent in rows:
        (tops if parent is None else branches[parent].children).append(branches[number])
    return sorted(tops, key=lambda branch: -branch.share)
