"""Shares that are copied: the fractions of another loop's tokens, or slots, with each value.

With the tokens' own values summed out, the slots are annealed from their prior to their posterior
by Metropolis moves of one slot at a time.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from topicsmith.engine.updates.logistic_normal import metropolis_pass
from topicsmith.likelihood.correlated import Annealed, Correlated, Effort
from topicsmith.likelihood.discrete import unit
from topicsmith.likelihood.running import Stop, pieces
from topicsmith.likelihood.scores import Floats
from topicsmith.numerics.declare import inlined, kernel

_MOVES = 2  # in each step, for each value and each slot
_FAINTEST = 1e-10  # keeps a running sum over the slots from cancelling


@dataclass(frozen=True, eq=False)
class Copied:
    prior: Floats | Correlated  # of the shares that fill the slots: a Dirichlet's, or a normal
    n_slots: int

    def anneal(
        self, table: Floats, repeats: Floats, effort: Effort, rng: np.random.Generator, stop: Stop
    ) -> Annealed:
        """`table` is kinds of token x values, and `repeats` says how many there are of each."""
        n_chains, n_steps = effort
        table, prior, size = np.maximum(table, _FAINTEST), self.prior, table.shape[1]
        if isinstance(prior, Correlated):
            logits = prior.mean + rng.standard_normal((n_chains, size)) @ prior.root.T
            shares = softmax(logits, axis=1)
        else:
            logits, shares = np.zeros((n_chains, size)), rng.dirichlet(prior, n_chains)
        copies = rng.multinomial(self.n_slots, shares).astype(np.float64)
        by_value, logs = np.ascontiguousarray(table.T) / self.n_slots, np.zeros(n_chains)
        n_moves, growth = _MOVES * (size + self.n_slots), np.log1p(repeats.sum())
        for step, _ in enumerate(pieces(n_steps, 1, stop)):
            heats = np.expm1(growth * (step + np.linspace(0, 1, n_moves + 1)) / n_steps)
            if isinstance(prior, Correlated):
                metropolis_pass(logits.T, copies.T, prior.mean, prior.precision, rng)
                odds, urn = softmax(logits, axis=1), 0.0
            else:
                odds, urn = np.tile(prior, (n_chains, 1)), 1.0
            key, state = int(rng.integers(2**63)), (copies, copies @ by_value, logs)
            _move(by_value, repeats, odds, urn, heats / repeats.sum(), key, *state)
        shares = copies / self.n_slots
        state_rows = {"shares": shares, "logits": logits, "copies": copies}
        return Annealed(logs, np.log(shares @ table.T) @ repeats, state_rows)


@inlined
def _pick(copies: Any, floor: float, target: float) -> int:
    """Where the running sum of copies + floor passes the target."""
    for k in range(len(copies) - 1):
        target -= copies[k] + floor
        if target < 0:
            return k
    return len(copies) - 1


@inlined
def _log_likelihood(chances: Any, table: Any, repeats: Any, old: int, new: int) -> float:
    """If one slot went from `old` to `new`. Most words occur once, and so need no log each."""
    total, product = 0.0, 1.0
    for i in range(len(repeats)):
        chance = chances[i] - table[old, i] + table[new, i]
        if repeats[i] == 1 and product > 1e-200:
            product *= chance
        else:
            total += repeats[i] * math.log(chance)
    return total + math.log(product)


@kernel
def _move(
    table: Floats,
    repeats: Floats,
    odds: Floats,
    urn: float,
    heats: Floats,
    key: int,
    all_copies: Floats,
    all_chances: Floats,
    logs: Floats,
) -> None:
    """A move at each heat but the first. A value's prior weight is odds + urn x its copies."""
    at = 0
    for chain in range(len(logs)):
        copies, chances, n_slots = all_copies[chain], all_chances[chain], 0.0
        for k in range(len(copies)):
            n_slots += copies[k]
        floor, now = n_slots / len(copies), _log_likelihood(chances, table, repeats, 0, 0)
        for turn in range(1, len(heats)):
            logs[chain] += (heats[turn] - heats[turn - 1]) * now
            old, at = _pick(copies, 0.0, unit(key, at) * n_slots), at + 3
            copies[old] -= 1
            # Half of the proposals are values that other slots have.
            new = _pick(copies, floor, unit(key, at - 2) * (2 * n_slots - 1))
            if new != old:
                gain = (odds[chain, new] + urn * copies[new]) * (copies[old] + floor)
                loss = (odds[chain, old] + urn * copies[old]) * (copies[new] + floor)
                then = _log_likelihood(chances, table, repeats, old, new)
                if unit(key, at - 1) * loss < gain * math.exp(heats[turn] * (then - now)):
                    for i in range(len(chances)):
                        chances[i] += table[new, i] - table[old, i]
                    old, now = new, then
            copies[old] += 1
