"""Exact posteriors by brute force, and a test that a sampler's sweep preserves them."""

from collections import Counter
from contextlib import contextmanager
from itertools import product

import numpy as np
from scipy.stats import chisquare

from topicsmith.compiler import gibbs
from topicsmith.engine import layout
from topicsmith.engine.encoding import learn_encoding
from topicsmith.engine.fitting import pose
from topicsmith.engine.methods import team_for
from topicsmith.engine.sampler import Sampler

FALSE_ALARMS = 1e-5  # the chance that a correct sampler fails one test


def slots(case):
    """(column, doc, position, variable, its possible values) for every hidden value."""
    return [
        (
            column,
            doc,
            position,
            name,
            case.columns[size][doc] if isinstance(size, str) else range(size),
        )
        for column, variables in case.hidden.items()
        for name, size in variables.items()
        for doc, tokens in enumerate(case.columns[column])
        for position in range(len(tokens))
    ]


def joint(case, values):
    """p(tokens, values) by Polya urns, up to the constant chance of picking list entries."""
    by_token = {}
    for (column, doc, position, name, _), value in zip(slots(case), values, strict=True):
        by_token.setdefault((column, doc, position), {})[name] = value
    counts, totals, probability = Counter(), Counter(), 1.0
    for (column, doc, position), hidden in by_token.items():
        token = case.columns[column][doc][position]
        for node, component, outcome, prior in case.draws(column, doc, token, hidden):
            probability *= counts[node, component, outcome] + prior[outcome]
            probability /= totals[node, component] + sum(prior)
            counts[node, component, outcome] += 1
            totals[node, component] += 1
    return probability


@contextmanager
def running(model, corpus):
    """The model's (encoding, sampler) at a random start, with no update started."""
    network, settings = model._settings()
    encoding, documents = learn_encoding(network, corpus)
    problem = pose(encoding, documents, corpus, settings)
    with team_for(problem) as team:
        yield encoding, Sampler(problem, team)


def input_order(sampler, column="text"):
    """For each token in the sampler's order, its place in the input."""
    loop = next(loop for loop in sampler.network.all_loops if loop.column == column)
    stretches = sampler.layout.input_positions(sampler.documents.of(loop), loop.unit == "tokens")
    return np.concatenate([positions for _, positions in stretches])


def sweep_from_exact_draws(case, strategy, n_draws=30_000):
    """The chi-square p-value of states one sweep after exact draws, and the share that changed."""
    choices = [slot[-1] for slot in slots(case)]
    shape = [len(options) for options in choices]
    exact = np.array([joint(case, values) for values in product(*choices)])
    exact /= exact.sum()
    before = np.random.default_rng(0).choice(len(exact), size=n_draws, p=exact)
    states = np.array(np.unravel_index(before, shape)).T
    with running(case.model(strategy=strategy), case.corpus()) as (_, sampler):
        assert set(sampler.plan.strategies) == {strategy}
        views, start = [], 0
        for column, variables in case.hidden.items():
            order = input_order(sampler, column)
            for name in variables:
                views.append((sampler.state[f"{name}_state"][: len(order)], start + order))
                start += len(order)
        for state in states:
            for view, places in views:
                view[:] = state[places]
            sampler.recount()
            sampler.sweep()
            for view, places in views:
                state[places] = view
    after = np.ravel_multi_index(states.T, shape)
    return fit_of(np.bincount(after, minlength=len(exact)), exact), (after != before).mean()


def fit_of(seen, probabilities):
    """The chi-square p-value, with the rarest outcomes pooled until at least ten are expected."""
    order = np.argsort(probabilities)
    expected, seen = probabilities[order] * seen.sum(), seen[order]
    rare = max(np.searchsorted(expected, 10), np.searchsorted(np.cumsum(expected), 10) + 1)
    return chisquare(
        [seen[:rare].sum(), *seen[rare:]], [expected[:rare].sum(), *expected[rare:]]
    ).pvalue


def plant_bug(monkeypatch, right, wrong):
    """Make every generated sampler have `wrong` in place of `right`."""
    honest = gibbs.gibbs_source

    def with_bug(plan):
        assert right in honest(plan)
        return honest(plan).replace(right, wrong)

    monkeypatch.setattr(gibbs, "gibbs_source", with_bug)


def assert_batches_match_serial(monkeypatch, reached, n_docs, largest_error):
    """`reached()` gives the log joints of several seeds; it runs in batches, then serially."""
    batched = reached()
    monkeypatch.setattr(layout, "LEAST_BATCHES", n_docs)
    serial = reached()
    standard_error = np.sqrt((batched.var(ddof=1) + serial.var(ddof=1)) / len(batched))
    assert not np.array_equal(batched, serial)
    assert standard_error < largest_error
    assert batched.mean() > serial.mean() - 4 * standard_error
