"""The mixture sampler for many topics: it visits only those that a word has counts in."""

from topicsmith.compiler import mixture, seating, terms
from topicsmith.compiler.mixture import Mixture
from topicsmith.compiler.plan import Plan
from topicsmith.compiler.scratch import Extents, Scratch
from topicsmith.compiler.writer import Code, Module
from topicsmith.numerics.draw import BLOCK
from topicsmith.numerics.masks import SEARCHED
from topicsmith.numerics.vector import LANES, padded
from topicsmith.script.network import Loop
from topicsmith.script.shapes import Shapes

SEATS = LANES  # one vector holds a number for each
_PER_SEAT = {
    "coefficients": "float32",
    "partial_sums": "float32",
    "in_doc": "int32",
    "gained": "int32",
    "private_topics": "uint16",
    "private_row": "int32",
}
# Room for searches past a row's end, and an odd number of cache lines to spread the seats out.
_SPARE = SEARCHED + 16


def scratch(shapes: Shapes, loop: Loop, _extents: Extents) -> Scratch:
    stride = padded(shapes.components(loop.emission.node), BLOCK) + _SPARE
    return (
        mixture.scratch(SEATS, stride)
        | {f"all_{name}": (dtype, SEATS * stride) for name, dtype in _PER_SEAT.items()}
        | {"seat_used": ("int64", SEATS)}
        | dict.fromkeys(("seat_unlisted", "seat_fraction", "seat_without"), ("float32", SEATS))
        | {"seat_own_lanes": ("float32", SEATS * LANES)}
        | {"seat_sum": ("float64", SEATS), "resting": ("float32", stride)}
    )


def _open_seat(code: Code, *names: str) -> None:
    for name in names:
        code(f"{name} = row(all_{name}, seat, stride)")


def shared_row(phi: str, word: str) -> str:
    """Statements that set `topics` and `counts` to the two lists of a word's row."""
    return f"""
        at, room = {phi}_bounds[{word}], {phi}_bounds[{word} + 1] - {phi}_bounds[{word}]
        topics, counts = part({phi}_keys, at, room + SEARCHED), part({phi}_counts, at, room)
    """


def _open_row(code: Code, m: Mixture) -> None:
    """The word's row as this seat sees it, `n_listed` long."""
    _open_seat(code, "private_topics", "private_row")
    code(shared_row(m.phi, "word"))
    code(f"""
        private = seat_word[seat] == word
        topics = choose(private, private_topics, topics)
        counts = choose(private, private_row, counts)
        n_listed = choose(private, seat_used[seat], {m.phi}_lengths[word])
    """)


def _fetch_row(m: Mixture, fetch: str, word: str) -> str:
    """Statements that ask for the first cache lines of a word's row."""
    return f"""
        coming = {word}
        coming_at, n_coming = {m.phi}_bounds[coming], {m.phi}_lengths[coming]
        for k in range(0, 64, 32):
            {fetch}({m.phi}_keys, coming_at + min(k, n_coming))
        for k in range(0, 64, 16):
            {fetch}({m.phi}_counts, coming_at + min(k, n_coming))
    """


def write_sampler(module: Module, plan: Plan, loop: Loop) -> None:
    m = Mixture.of(plan, loop)
    code = Code()
    code(f"""
        n_topics, totals = {m.topic}_size, {m.phi}_totals
        alpha, beta, all_beta = {m.theta}_prior, {m.phi}_floor[0], {m.phi}_mass[0]
        n_padded = {terms.rounded_up("n_topics", "BLOCK")}
        stride = n_padded + {_SPARE}
        # A seat rests at the coefficients of an empty document, so that none costs O(topics).
        resting_sum = 0.0
        fill(part(resting, 0, stride), 0.0)
        for k in range(n_topics):
            resting[k] = alpha[k]{m.tilt("k")} / (float32(totals[k]) + all_beta)
        for k in range(n_topics):
            resting_sum += resting[k]
        for seat in range(min(n_seats, last - first)):
            for k in range(0, stride, LANES):
                copy_lanes(resting, k, row(all_coefficients, seat, stride))
    """)
    mixture.remember_topics(code, m)
    with seating.groups(code, loop):
        _load_documents(code, m)
        with seating.rounds(code):
            seating.prefetch_tokens(code, loop)
            _test_staying(code, m)
            _draw(code, m)
            _move(code, m)
        _unload_documents(code, m)
    summary = f"""Resample `{m.topic}` for each `{m.word}` of some documents, several side by side.

        Topic k has weight c_k n_wk + c_k beta, where c_k = (n_dk + alpha_k) / (n_k + V beta) and
        no count includes the token. The first term is summed over the word's listed topics; the
        second is beta times a running sum of c, and is rarely drawn from.
    """
    module.step(f"{m.word}_sample", ["first", "last", "base", "key"], summary, code)


def _load_documents(code: Code, m: Mixture) -> None:
    with code.block("for seat in range(n_seated)"):
        _open_seat(code, "coefficients", "in_doc")
        code("doc, total = seat_doc[seat], resting_sum")
        for _ in m.own_topics(code):
            code(f"""
                in_doc[k] += 1
                c_k = (float32(in_doc[k]) + alpha[k]){m.tilt("k")} / (float32(totals[k]) + all_beta)
                total += float64(c_k) - coefficients[k]
                coefficients[k] = c_k
            """)
        code("seat_sum[seat] = total")


def _unload_documents(code: Code, m: Mixture) -> None:
    rest = "coefficients[k], in_doc[k], gained[k] = resting[k], 0, 0"
    with code.block("for seat in range(n_seated)"):
        _open_seat(code, "coefficients", "in_doc", "gained")
        code("doc = seat_doc[seat]")
        for _ in m.own_topics(code):
            code(rest)
        code(f"""
            for i in range({m.word}_starts[doc], {m.word}_starts[doc + 1]):
                k = {m.topic}_previous[i - base]
                {rest}
        """)


def _test_staying(code: Code, m: Mixture) -> None:
    with code.block("for seat in steps(n_active, 1)"):
        _open_seat(code, "coefficients", "partial_sums", "in_doc", "gained")
        mixture.open_token(code, m)
        code(f"""
            prefetch({m.phi}_bounds, {m.word}_ids[i + 2])
            prefetch({m.phi}_lengths, {m.word}_ids[i + 2])
        """)
        code(_fetch_row(m, "prefetch", f"{m.word}_ids[i + 1]"))
        _open_row(code, m)
        losing = f"numerator{m.tilt('old')}"
        code(f"""
            numerator = float32(in_doc[old] - 1) + alpha[old]
            seat_without[seat] = {losing} / (float32(totals[old] + gained[old] - 1) + all_beta)
            held = coefficients[old]
            seat_unlisted[seat] = seat_sum[seat] - held
            # The own topic's weight becomes minus its count, which tells it from the others.
            coefficients[old] = -1
            sums = minus_own = splat(0)
            for k in steps(n_listed, LANES):
                weights = gather(topics, k, coefficients) * load(counts, k)
                sums += larger(weights, splat(0))
                minus_own = smaller(weights, minus_own)
                store(partial_sums, k, sums)
            coefficients[old] = held
            store(seat_lanes, seat * LANES, sums)
            store(seat_own_lanes, seat * LANES, minus_own)
        """)
    code("""
        # The token's own topic comes first in the draw: it stays if the target is negative.
        n_others = -1 - each_lane_sum(seat_own_lanes, 0)
        own = load(seat_without, 0) * (n_others + beta)
        listed, smoothing = each_lane_sum(seat_lanes, 0), load(seat_unlisted, 0) * beta
        target = uniforms(key, seat_start, 0, step) * (own + listed + smoothing) - own
        movers = reaching(target, splat(0)) & ((1 << n_active) - 1)
        smoothed = reaching(target, listed) & movers
        store(targets, 0, target)
        store(seat_fraction, 0, (target - listed) / smoothing)
    """)


def _draw(code: Code, m: Mixture) -> None:
    with mixture.marked_seats(code, "movers & ~smoothed"):
        _open_seat(code, "partial_sums")
        mixture.open_token(code, m)
        _open_row(code, m)
        code(f"""
            found = locate(partial_sums, {terms.rounded_up("n_listed")}, targets[seat])
            arrivals[seat] = topics[min(found, n_listed - 1)]
        """)
    with mixture.marked_seats(code, "smoothed"):
        _open_seat(code, "coefficients", "partial_sums")
        mixture.open_token(code, m)
        code("""
            held = coefficients[old]
            coefficients[old] = 0
            found = draw(coefficients, n_padded, partial_sums, seat_fraction[seat])
            arrivals[seat] = choose(found >= 0, found, old)
            coefficients[old] = held
        """)


def _move(code: Code, m: Mixture) -> None:
    code("repeated = 0")
    with mixture.marked_seats(code, "movers"):
        _open_seat(code, "coefficients", "in_doc", "gained")
        mixture.open_token(code, m)
        code(f"""
            new = {m.topic}_state[i] = arrivals[seat]
            in_doc[old] -= 1
            gained[old] -= 1
            change = float64(seat_without[seat]) - coefficients[old]
            coefficients[old] = seat_without[seat]
            in_doc[new] += 1
            gained[new] += 1
            numerator = float32(in_doc[new]) + alpha[new]
            c_k = numerator{m.tilt("new")} / (float32(totals[new] + gained[new]) + all_beta)
            seat_sum[seat] += change + (float64(c_k) - coefficients[new])
            coefficients[new] = c_k
            repeated |= (({m.word}_ids[i + 1] == word) & (new != old)) << seat
        """)
    code("# Tokens are sorted by word, so a row is needed again only if the word repeats.")
    with mixture.marked_seats(code, "repeated"):
        code(f"""
            i = seat_start[seat] + step
            word, old, new = {m.word}_ids[i], {m.topic}_previous[i - base], {m.topic}_state[i]
        """)
        _open_row(code, m)
        code(f"""
            if not private:
                for k in steps(n_listed, LANES):
                    copy_lanes(topics, k, private_topics)
                    copy_lanes(counts, k, private_row)
                seat_word[seat] = word
            room = {terms.rounded_up("n_listed")}
            copy_lanes(shifts, 0, part(private_row, room, LANES))  # zeros
            seat_used[seat] = transfer(private_topics, private_row, n_listed, old, new)
        """)


def write_commit(module: Module, plan: Plan, loop: Loop) -> None:
    m = Mixture.of(plan, loop)
    prefetch = f"""
        prefetch({m.phi}_bounds, {m.word}_ids[soon])
        claim({m.phi}_lengths, {m.word}_ids[soon])
        {_fetch_row(m, "claim", f"{m.word}_ids[moves[min(j + 16, n_moves - 1)]]")}
    """
    move = f"""{shared_row(m.phi, "word")}
        {m.phi}_lengths[word] = transfer(topics, counts, {m.phi}_lengths[word], old, new)
    """
    mixture.write_commit(module, m, f"{m.phi}_totals", prefetch, move)
