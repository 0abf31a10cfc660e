"""Exact posteriors of models told as stories, and a test that sweeps preserve them.

A story is a plain function that generates a whole corpus through `Urns`. Running it down every
branch enumerates the posterior, with no code in common with the parser or the compiler.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from unittest.mock import patch

import numpy as np
from oracle import fit_of, running

import topicsmith as ts
from topicsmith.engine import methods
from topicsmith.engine.updates.starting import start_updates


class Urns:
    """One run of a story. It takes the branches in `path`, and the first of any after those."""

    def __init__(self, path):
        self.path, self.widths = path, []
        self.values, self.counts, self.probability = defaultdict(list), Counter(), 1.0
        self.observed, self.priors, self.n_entry_choices = Counter(), {}, 1

    def pick(self, variable, options):
        """One of the options, by number, with no weight of its own."""
        if len(self.widths) == len(self.path):
            self.path.append(0)
        self.values[variable].append(options[self.path[len(self.widths)]])
        self.widths.append(len(options))
        return self.values[variable][-1]

    def entry(self, variable, entries):
        """One of a document's entries. The sampler stores its place in the list."""
        self.n_entry_choices *= len(entries)
        return entries[self.pick(variable, range(len(entries)))]

    def skip(self, variable):
        return self.pick(variable, [0])

    def draw(self, variable, urn, prior):
        outcome = self.pick(variable, [k for k, weight in enumerate(prior) if weight])
        self.observe(outcome, urn, prior)
        return outcome

    def observe(self, outcome, urn, prior):
        self.weigh((self.counts[urn, outcome] + prior[outcome]) / (self.counts[urn] + sum(prior)))
        self.counts[urn, outcome] += 1
        self.counts[urn] += 1
        self.observed[urn, outcome] += 1
        self.priors[urn] = prior

    def weigh(self, factor):
        self.probability *= factor


def runs(story):
    """Every way that the story can go."""
    path = []
    while True:
        story(urns := Urns(path))
        yield urns
        while path and path[-1] + 1 == urns.widths[len(path) - 1]:
            path.pop()
        if not path:
            return
        path[-1] += 1


@dataclass
class Told:
    script: str
    priors: dict
    columns: dict  # lists of the numbers from 0 to 9, by column
    story: Callable
    sizes: dict = field(default_factory=dict)
    others: dict = field(default_factory=dict)  # columns to take as they are
    hold: Callable | None = None  # given (sampler, updates), fixes what a fit would learn

    def corpus(self):
        named = {c: [[f"x{n}" for n in doc] for doc in docs] for c, docs in self.columns.items()}
        return ts.Corpus.from_tokens(named.pop("text"), **named, **self.others)

    def model(self, **options):
        return ts.Model(self.script, self.sizes, self.priors, **options)


def _views(sampler, names):
    """Each variable's array in the sampler, and the places of its items in a row of states."""
    loops = {v.name: loop for loop in sampler.network.all_loops for v in loop.sampled}
    assert set(loops) == set(names)
    views, start = [], 0
    for name in names:
        tokens, by_word = sampler.documents.of(loops[name]), loops[name].unit == "tokens"
        order = np.concatenate([at for _, at in sampler.layout.input_positions(tokens, by_word)])
        views.append((sampler.state[f"{name}_state"][: len(order)], start + order))
        start += len(order)
    return views


def _check_tables(sampler):
    """What the sweeps committed, totals included, must be what the assignments add up to."""

    def tables():
        totals = {
            name: table.arrays.get("totals", table.arrays["counts"]).tolist()
            for name, table in sampler.tables.items()
        }
        return totals, {name: t.toarray().tolist() for name, t in sampler.snapshots().items()}

    committed = tables()
    sampler.recount()
    assert committed == tables()


def states_in_batches(told, strategy, n_jobs):
    """The assignments after some sweeps of the corpus, repeated to fill its batches."""
    times = 2000 // sum(map(len, told.columns["text"]))
    columns, others = (
        {name: [*values] * times for name, values in part.items()}
        for part in (told.columns, told.others)
    )
    model = told.model(strategy=strategy, n_jobs=n_jobs)
    corpus = replace(told, columns=columns, others=others).corpus()
    with patch.object(methods, "_TOKENS_PER_THREAD", 1), running(model, corpus) as (_, sampler):
        updates = start_updates(sampler, corpus)
        for _ in range(2):
            sampler.sweep()
            for update in updates.values():
                update.step(settled=True)
        _check_tables(sampler)
        return {name: hash(v.tobytes()) for name, v in sampler.assignments().values.items()}


def sweeps_from_exact_draws(told, strategy, n_draws=15_000, n_sweeps=3):
    """The chi-square p-value of the states reached from exact draws, and the strategies used.

    Later sweeps read what earlier ones committed, and add to any bias. Every value that the
    posterior leaves in doubt must also move, since standing still would preserve anything.
    """
    possible = [run for run in runs(told.story) if run.probability > 0]
    names = list(possible[0].values)
    states = np.array([[v for name in names for v in run.values[name]] for run in possible])
    exact = np.array([run.probability for run in possible])
    exact /= exact.sum()
    before = states[np.random.default_rng(0).choice(len(exact), size=n_draws, p=exact)]
    after, model, corpus = before.copy(), told.model(strategy=strategy), told.corpus()
    with running(model, corpus) as (_, sampler):
        updates = start_updates(sampler, corpus)
        if told.hold:
            told.hold(sampler, updates)
        views = _views(sampler, names)
        for state in after:
            for view, places in views:
                view[:] = state[places]
            sampler.recount()
            sampler.sweep(n_sweeps)
            for view, places in views:
                state[places] = view
        _check_tables(sampler)
    seen = Counter(map(tuple, after.tolist()))
    counts = np.array([seen[state] for state in map(tuple, states.tolist())])
    if counts.sum() < n_draws:  # an impossible state was reached
        return 0.0, sampler.plan.strategies
    in_doubt = before.std(axis=0) > 0.2
    assert (after != before).mean(axis=0)[in_doubt].min(initial=1) > 0.002
    return fit_of(counts, exact), sampler.plan.strategies
