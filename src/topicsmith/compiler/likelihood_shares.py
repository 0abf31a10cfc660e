"""Steps on the shares that a likelihood's kernel cannot sum out: logistic-normal ones and copies.

They are sampled, and kept in further rows of the node's table of counts, so that a particle carries
them too. Copied shares are the fractions of some slots, one for each token of the copied loop, that
hold each value.
"""

from topicsmith.compiler import terms
from topicsmith.compiler.writer import Code, Module
from topicsmith.script.network import Draw, Family, Loop, Network, Node

ROWS = "counts", "shares", "logits", "copies"


def is_sampled(node: Node) -> bool:
    return node.family in (Family.LOGISTIC_NORMAL, Family.COPY)


def sampled_draws(loop: Loop) -> list[Draw]:
    return [draw for draw in loop.draws if is_sampled(draw.node)]


def sampled_nodes(network: Network) -> dict[Node, Node]:
    """Each with the node that has its prior: itself, or the one whose values it copies."""
    nodes = (draw.node for draw in sampled_draws(network.text_loop))
    return {node: network.source_node(node) for node in nodes}


def state_row(node: Node, name: str) -> str:
    return terms.table_row(node, str(ROWS.index(name)))


def write_share_steps(module: Module, network: Network, annealed: bool) -> None:
    """Define `start_shares` and `move_shares`."""
    move, start = Code(), Code()
    for number, (node, source) in enumerate(sampled_nodes(network).items()):
        name, normal = node.name, source.family is Family.LOGISTIC_NORMAL
        for code in move, start:
            code("\n".join(f"{row} = {state_row(node, row)}" for row in ROWS))
            code(f"size = len({name}_usual)")
        for code in (move,) if annealed else (move, start):
            code(f"own = random_bits(key, {number})")
        if annealed:
            _follow_counts(start, name)
        elif normal:
            _draw_logits(start, name)
        if normal:
            _move_logits(move, name, "counts" if node == source else "copies")
        if node != source:
            _move_copies(move, name, "shares[k]" if normal else f"{name}_usual[k] + copies[k]")
    module.step("move_shares", ["doc", "key"], "Resample the shares, given the counts.", move)
    summary = "Follow a pilot's counts." if annealed else "Draw any logits from their prior."
    module.step("start_shares", ["case" if annealed else "key"], summary, start)


def _follow_counts(code: Code, node: str) -> None:
    code(f"""
        total = 0.0
        for k in range(size):
            shares[k] = counts[k] + {node}_smoothing[case * size + k]
            total += shares[k]
        for k in range(size):
            shares[k] /= total
    """)


def _draw_logits(code: Code, node: str) -> None:
    code(f"""
        for k in range(size):
            radius = sqrt(-2 * log(1.0 - uniform(own, 2 * k)))
            noise = radius * cos(tau * uniform(own, 2 * k + 1))
            logits[k] += {node}_mean[k]
            for j in range(k, size):
                logits[j] += noise * {node}_root[j * size + k]
    """)


def _move_logits(code: Code, node: str, counts: str) -> None:
    """A Metropolis step for each. The precision ignores a common shift, as the shares do."""
    code(f"""
        highest, length, total = logits[0], 0.0, 0.0
        for k in range(size):
            highest, length = max(highest, logits[k]), length + {counts}[k]
        for k in range(size):
            logits[k] -= highest
            shares[k] = exp(logits[k])
            total += shares[k]
        for k in range(size):
            ties, pull = row({node}_precision, k, size), 0.0
            for j in range(size):
                pull += ties[j] * (logits[j] - {node}_mean[j])
            step = (uniform(own, -1 - 2 * k) - 0.5) * 7 / sqrt(0.1 + ties[k] + {counts}[k])
            power = exp(logits[k] + step)
            after = max(total - shares[k], 0.0) + power
            gain = step * ({counts}[k] - pull - ties[k] * step / 2) - length * log(after / total)
            if uniform(own, -2 - 2 * k) < exp(gain):
                logits[k], shares[k], total = logits[k] + step, power, after
        for k in range(size):
            shares[k] = max(shares[k] / total, 1e-20)
    """)


def _move_copies(code: Code, node: str, odds: str) -> None:
    """Seat each token at a slot with its value, and draw afresh the slots that none sits at."""
    code(f"""
        n_free, at = {node}_slots[doc], 0
        for k in range(size):
            n_kept = 0
            for _ in range(int(counts[k])):
                n_kept, at = n_kept + (float64(uniform(own, at)) * copies[k] >= n_kept), at + 1
            copies[k], n_free = n_kept, n_free - n_kept
        for turn in range(n_free):
            left = 0.0
            for k in range(size):
                left += {odds}
            left *= uniform(own, at + turn)
            for k in range(size):
                left -= {odds}
                if left < 0 or k == size - 1:
                    copies[k] += 1
                    break
        for k in range(size):
            shares[k] = copies[k] / {node}_slots[doc]
    """)
