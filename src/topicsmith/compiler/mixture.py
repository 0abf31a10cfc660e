"""What the two tuned samplers share. Both serve a loop that is one mixture:

    doc >> theta | alpha >> topic
    topic >> phi | beta >> word

A token's new topic k has weight c_k (n_wk + beta), with c_k = (n_dk + alpha_k) / (n_k + V beta)
and its own counts removed. If theta is Gamma-Poisson, its shapes r_k stand for alpha_k, and c_k has
one more factor, p_k. Each round of the seated documents has three steps:

1. Test whether each token keeps its topic, as most do. That needs only the total weight.
2. Draw new topics for the others.
3. Update their counts.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from topicsmith.compiler import private, seating, terms
from topicsmith.compiler.plan import Plan
from topicsmith.compiler.scratch import Scratch
from topicsmith.compiler.writer import Code, Module
from topicsmith.numerics.vector import LANES
from topicsmith.script.network import Loop, Network

_COMMIT_BLOCK = 4096


@dataclass(frozen=True)
class Mixture:
    """The script's names for the parts of a mixture."""

    network: Network
    loop: Loop
    word: str
    topic: str
    theta: str
    phi: str

    @classmethod
    def of(cls, plan: Plan, loop: Loop) -> "Mixture":
        source, emission = loop.draws
        names = emission.output, source.output, source.node.name, emission.node.name
        return cls(plan.network, loop, *names)

    def tilt(self, topic: str, in_lanes: bool = False) -> str:
        """What follows a coefficient of `topic`: its factor p_k, if there is one."""
        if self.network.rate_node is None:
            return ""
        chances = f"{self.theta}_chances"
        return f" * load({chances}, {topic})" if in_lanes else f" * {chances}[{topic}]"

    def own_topics(self, code: Code) -> Iterator[None]:
        """Open a loop over each topic `k` that document `doc` has drawn from theta, in any loop."""
        for loop, draw in self.network.uses(self.loop.draws[0].node):
            with code.block(terms.tokens_of(loop)):
                code(f"k = {draw.output}_state[i]")
                yield


def scratch(n_seats: int, width: int) -> Scratch:
    return seating.scratch(n_seats) | {
        "arrivals": ("int64", n_seats),
        "targets": ("float32", n_seats),
        "seat_lanes": ("float32", n_seats * LANES),
        "moves": ("uint32", _COMMIT_BLOCK + 1),
        "shifts": ("int32", width),
    }


def remember_topics(code: Code, m: Mixture) -> None:
    code(f"""
        start, stop = {m.word}_starts[first], {m.word}_starts[last]
        before = part({m.topic}_previous, start - base, stop - start)
        now = part({m.topic}_state, start, stop - start)
        for i in range(0, stop - start, 32):
            claim(before, i)
            claim(now, i)
        for i in range(stop - start):
            before[i] = now[i]
    """)


def open_token(code: Code, m: Mixture) -> None:
    code(f"""
        i = seat_start[seat] + step
        word, old = {m.word}_ids[i], {m.topic}_state[i]
    """)


@contextmanager
def marked_seats(code: Code, bits: str) -> Iterator[None]:
    """Loop over the seats that have a bit set."""
    code(f"waiting = {bits}")
    with code.block("while waiting != 0"):
        code("seat, waiting = lowest_bit(waiting), waiting & (waiting - 1)")
        yield


def write_commit(module: Module, m: Mixture, totals: str, prefetch: str, move: str) -> None:
    """`move` changes the row of `word` from topic `old` to `new`; `prefetch` asks for `soon`'s."""
    code = Code()
    code(f"""
        low, high = {m.phi}_owners[share], {m.phi}_owners[share + 1]
        stop = {m.word}_starts[last]
    """)
    with code.block(f"for start in range(base, stop, {_COMMIT_BLOCK})"):
        code(f"""
            n_moves = 0
            for i in range(start, min(start + {_COMMIT_BLOCK}, stop), MASK_BITS):
                moved = differing({m.topic}_previous, i - base, {m.topic}_state, i)
                moved &= within({m.word}_ids, i, low, high)
                while moved != 0:
                    position = moves[n_moves] = i + lowest_bit(moved)
                    n_moves += position < stop
                    moved &= moved - 1
        """)
        with code.block("for j in steps(n_moves, 1)"):
            code(f"""
                soon = moves[min(j + 32, n_moves - 1)]
                i = moves[j]
                word, old, new = {m.word}_ids[i], {m.topic}_previous[i - base], {m.topic}_state[i]
                shifts[old] -= 1
                shifts[new] += 1
            """)
            code(prefetch)
            code(move)
    code(f"""
        for k in range({m.topic}_size):
            if shifts[k] != 0:
                fetch_add({totals}, k, shifts[k])
                shifts[k] = 0
    """)
    private.define_commit(module, m.loop, code)
