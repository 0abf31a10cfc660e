"""The mixture sampler for up to a few hundred topics: vectors over each word's whole row."""

from topicsmith.compiler import coupling, mixture, seating, terms
from topicsmith.compiler.mixture import Mixture
from topicsmith.compiler.plan import DENSE_LIMIT, Plan, slack, table_shape
from topicsmith.compiler.scratch import Extents, Scratch
from topicsmith.compiler.writer import Code, Module
from topicsmith.script.network import Loop
from topicsmith.script.shapes import Shapes

SEATS = 16
# A fixed stride makes every address a constant offset; an odd number of cache lines spreads the
# seats over the cache's sets.
_STRIDE = DENSE_LIMIT + 16
_FLOATS = ("others", "coefficients", "without_one", "partial_sums")
_INTEGERS = ("in_doc", "in_corpus", "private_row")


def scratch(shapes: Shapes, loop: Loop, _extents: Extents) -> Scratch:
    return mixture.scratch(SEATS, table_shape(shapes, loop.emission.node)[1]) | {
        "dense_floats": ("float32", SEATS * len(_FLOATS) * _STRIDE),
        "seat_own": ("float32", SEATS),
        "dense_integers": ("int32", SEATS * len(_INTEGERS) * _STRIDE),
    }


def _open_seat(code: Code, *wanted: str) -> None:
    for array, names in (("dense_floats", _FLOATS), ("dense_integers", _INTEGERS)):
        for offset, name in enumerate(names):
            if name in wanted:
                number = f"{len(names)} * seat" + f" + {offset}" * bool(offset)
                code(f"{name} = row({array}, {number}, {_STRIDE})")


def write_sampler(module: Module, plan: Plan, loop: Loop) -> None:
    m = Mixture.of(plan, loop)
    code = Code()
    spare = slack(plan.network, loop.emission.node)
    code(f"""
        width, one = {m.phi}_width{f" - {spare}" if spare else ""}, float32(1)
        reach = (width + WIDE - 1) & -WIDE  # may run into the next row, with weights of zero
        beta, all_beta = {m.phi}_floor[0], {m.phi}_mass[0]
        totals = row({m.phi}_counts, {m.word}_size, {m.phi}_width)
    """)
    mixture.remember_topics(code, m)
    with seating.groups(code, loop):
        _load_documents(code, m)
        with seating.rounds(code):
            seating.prefetch_tokens(code, loop)
            _test_staying(code, m)
            with mixture.marked_seats(code, "movers"):
                _open_seat(code, "partial_sums")
                code("arrivals[seat] = locate_wide(partial_sums, reach, targets[seat])")
            _move(module, code, m)
    summary = f"""Resample `{m.topic}` for each `{m.word}` of some documents, several side by side.

        Topic k has weight c_k (n_wk + beta), where c_k = (n_dk + alpha_k) / (n_k + V beta) and no
        count includes the token. Each seat keeps c as `coefficients`; as `without_one`, with a
        token of k removed; and as `others`, with a zero at the current token's topic.
    """
    module.step(f"{m.word}_sample", ["first", "last", "base", "key"], summary, code)


def _open_prior(code: Code, m: Mixture) -> None:
    source = m.loop.draws[0]
    if source.node.prior_per_document:
        code("doc = seat_doc[seat]")
    code(f"alpha = {terms.prior_row(source)}")


def _load_documents(code: Code, m: Mixture) -> None:
    with code.block("for seat in range(n_seated)"):
        _open_seat(code, "in_doc", "in_corpus")
        code("""
            for k in steps(width, LANES):
                copy_lanes(totals, k, in_corpus)
                copy_lanes(shifts, k, in_doc)  # zeros
            doc = seat_doc[seat]
        """)
        for _ in m.own_topics(code):
            code("in_doc[k] += 1")
    with code.block("for seat in range(n_seated)"):
        _open_seat(code, "others", "coefficients", "without_one", "in_doc", "in_corpus")
        _open_prior(code, m)
        tilt = m.tilt("k", in_lanes=True)
        code(f"""
            for k in steps(width, LANES):
                n_dk, n_k, alpha_k = load(in_doc, k), load(in_corpus, k), load(alpha, k)
                c_k = (n_dk + alpha_k){tilt} / (n_k + all_beta)
                store(others, k, c_k)
                store(coefficients, k, c_k)
                store(without_one, k, (n_dk - one + alpha_k){tilt} / (n_k - one + all_beta))
            store(others, width, 0)
            others[{m.topic}_state[seat_start[seat]]] = 0
        """)


def _test_staying(code: Code, m: Mixture) -> None:
    with code.block("for seat in steps(n_active, 1)"):
        _open_seat(code, *_FLOATS, "private_row")
        mixture.open_token(code, m)
        code(f"""
            next_row = {m.word}_ids[i + 2] * {m.phi}_width
            shared = part({m.phi}_counts, word * {m.phi}_width, reach)
            counts = choose(seat_word[seat] == word, private_row, shared)
            sums = splat_wide(0)
            for k in steps(reach, WIDE):
                prefetch({m.phi}_counts, next_row + k)
                sums += load_wide(others, k) * (load_wide(counts, k) + beta)
                store(partial_sums, k, sums)
            store(seat_lanes, seat * LANES, folded(sums))
            seat_own[seat] = without_one[old] * (float32(counts[old] - 1) + beta)
            others[old] = coefficients[old]
            others[{m.topic}_state[i + 1]] = 0
        """)
    code("""
        # The token's own topic comes first in the draw: it stays if the target is negative.
        movers = 0
        for seat in steps(n_active, LANES):
            own, rest = load(seat_own, seat), each_lane_sum(seat_lanes, seat * LANES)
            target = uniforms(key, seat_start, seat, step) * (own + rest) - own
            store(targets, seat, target)
            movers |= reaching(target, splat(0)) << seat
        movers &= (1 << n_active) - 1
    """)


def _move(module: Module, code: Code, m: Mixture) -> None:
    with mixture.marked_seats(code, "movers"):
        _open_seat(code, "others", "coefficients", "without_one", *_INTEGERS)
        _open_prior(code, m)
        mixture.open_token(code, m)
        code(f"new = choose(arrivals[seat] < {m.topic}_size, arrivals[seat], old)")
        if m.loop.draws[0].node.labels:
            code("new = choose(coefficients[new] > 0, new, old)")
        if m.network.is_coupled(m.topic):
            accepted = coupling.accepts(module, m.network, m.topic, "seat_doc[seat]", "in_doc")
            code(f"accepted = {accepted}")
            code("if new == old or not accepted:\n    continue")
        losing, gaining = (f"numerator{m.tilt(topic)}" for topic in ("old", "new"))
        code(f"""
            {m.topic}_state[i] = new
            # Tokens are sorted by word, so only this word's row can be needed again.
            shared = part({m.phi}_counts, word * {m.phi}_width, reach)
            counts = choose(seat_word[seat] == word, private_row, shared)
            for k in steps(reach, WIDE):
                copy_wide(counts, k, private_row)
            seat_word[seat] = word

            private_row[old] -= 1
            in_doc[old] -= 1
            in_corpus[old] -= 1
            others[old] = coefficients[old] = without_one[old]
            numerator = float32(in_doc[old] - 1) + alpha[old]
            without_one[old] = {losing} / (float32(in_corpus[old] - 1) + all_beta)

            private_row[new] += 1
            in_doc[new] += 1
            in_corpus[new] += 1
            without_one[new] = coefficients[new]
            numerator = float32(in_doc[new]) + alpha[new]
            others[new] = coefficients[new] = {gaining} / (float32(in_corpus[new]) + all_beta)
            others[{m.topic}_state[i + 1]] = 0
        """)


def write_commit(module: Module, plan: Plan, loop: Loop) -> None:
    m = Mixture.of(plan, loop)
    prefetch = f"""
        soon_row = {m.word}_ids[soon] * {m.phi}_width
        claim({m.phi}_counts, soon_row + {m.topic}_previous[soon - base])
        claim({m.phi}_counts, soon_row + {m.topic}_state[soon])
    """
    move = f"""
        counts = row({m.phi}_counts, word, {m.phi}_width)
        counts[old] -= 1
        counts[new] += 1
    """
    totals = f"row({m.phi}_counts, {m.word}_size, {m.phi}_width)"
    mixture.write_commit(module, m, totals, prefetch, move)
