"""What the general samplers share: a document's private view of the tables, and the commit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import prod

from topicsmith.compiler import seating, terms
from topicsmith.compiler.plan import Plan, table_shape
from topicsmith.compiler.scratch import Scratch
from topicsmith.compiler.writer import Code, Module
from topicsmith.script.network import Draw, Family, Kind, Loop, Network, Node, Variable
from topicsmith.script.shapes import Shapes

_OVERLAY = ("counts", "width", "copies", "slots", "copied")


def shared_nodes(draws: Sequence[Draw]) -> list[Node]:
    return list(dict.fromkeys(d.node for d in draws if d.node.counted and not d.node.local))


def overlay_scratch(
    shapes: Shapes, draws: Sequence[Draw], n_tokens: int, by_token: bool = False
) -> Scratch:
    """Room for the rows that a document of `n_tokens` can write to, in one move each or in many."""
    arrays = {}
    for node in shared_nodes(draws):
        n_rows, width = table_shape(shapes, node)
        # An emission writes its word's row and the totals; others can move between any rows.
        uses = sum(draw.node == node for draw in draws)
        written = uses * n_tokens + 1 if node.emits else 2 * uses * n_tokens if by_token else n_rows
        most = 1 + min(n_rows, written)
        arrays[f"{node.name}_copies"] = "int32", most * width
        arrays[f"{node.name}_slots"] = "int32", n_rows
        arrays[f"{node.name}_copied"] = "int32", most
    return arrays


def _local_nodes(network: Network, draws: Sequence[Draw]) -> list[Node]:
    return list(dict.fromkeys(network.source_node(d.node) for d in draws if d.node.local))


def _forget_document(code: Code, network: Network, draws: Sequence[Draw]) -> None:
    local = _local_nodes(network, draws)
    single = [node for node in local if not network.first_draw(node).inputs]
    for node in single:
        code(f"fill(part({node.name}_counts, 0, {node.name}_width), 0)")
    terms.count_document(code, network, [node for node in local if node not in single], "= 0")
    for node in shared_nodes(draws):
        code(f"discard({node.name}_overlay)")


@contextmanager
def each_document(code: Code, network: Network, draws: Sequence[Draw]) -> Iterator[None]:
    """Loop over documents, each with its own tables counted and the shared ones overlaid."""
    for node in shared_nodes(draws):
        code(f"{node.name}_overlay = {', '.join(f'{node.name}_{role}' for role in _OVERLAY)}")
    with code.block("for doc in range(first, last)"):
        terms.count_document(code, network, _local_nodes(network, draws), "+= 1")
        yield
        _forget_document(code, network, draws)


def seat_scratch(shapes: Shapes, draws: Sequence[Draw], n_tokens: int) -> Scratch:
    """What one seat needs to hold a document's own tables, and its overlays."""
    arrays = overlay_scratch(shapes, draws, n_tokens, by_token=True)
    for node in _local_nodes(shapes.network, draws):
        arrays[f"{node.name}_stack"] = "int32", prod(table_shape(shapes, node))
    return arrays


def seat_views(network: Network, draws: Sequence[Draw], n_seats: int) -> dict[str, str]:
    """Those tables and overlays, for `seating.each_seat`."""
    views = {}
    for name in (node.name for node in _local_nodes(network, draws)):
        views[f"{name}_counts"] = f"row({name}_stack, seat, {name}_extent)"
    for name in (node.name for node in shared_nodes(draws)):
        parts = (f"{name}_{role}" for role in _OVERLAY[2:])
        own = ", ".join(f"row({part}, seat, len({part}) // {n_seats})" for part in parts)
        views[f"{name}_overlay"] = f"{name}_counts, {name}_width, {own}"
    return views


@contextmanager
def seated_documents(
    code: Code, network: Network, draws: Sequence[Draw], views: Mapping[str, str]
) -> Iterator[None]:
    """Count a group's own tables; afterwards, leave the seats as they were."""
    if local := _local_nodes(network, draws):
        with seating.each_seat(code, views, in_round=False):
            terms.count_document(code, network, local, "+= 1")
    yield
    if local or shared_nodes(draws):
        with seating.each_seat(code, views, in_round=False):
            _forget_document(code, network, draws)


def previous(loop: Loop, variable: Variable) -> str:
    return terms.stored(loop, variable).replace("_state[", "_previous[").replace("]", " - base]")


def remember(code: Code, loop: Loop) -> None:
    for variable in loop.sampled:
        code(f"{previous(loop, variable)} = {terms.stored(loop, variable)}")


def recount(code: Code, loop: Loop, draws: Sequence[Draw], change: str) -> None:
    terms.read_token(code, loop, draws)
    terms.count(code, loop, draws, change, terms.private_row)


def open_emission(code: Code, draw: Draw) -> None:
    node, word = draw.node, draw.output
    if node.family is Family.GAUSSIAN:
        code(f"{word}_emitted = row({node.name}_densities, {word}_value, {node.name}_width)")
    else:
        code(f"{word}_emitted = {terms.private_row(node, f'{word}_value', 'readable')}")
        code(f"{word}_overall = {terms.private_row(node, f'{word}_size', 'readable')}")


def likelihood(loop: Loop, draw: Draw, item: Callable[[str], str], alone: bool = False) -> str:
    """(n_wk + beta) / (n_k + V beta), after `open_emission`; `item` reads a row at k."""
    node, word = draw.node.name, draw.output
    if draw.node.family is Family.GAUSSIAN:
        return item(f"{word}_emitted")
    to_count, to_total = ("", "") if alone else terms.repeats(loop, draw)
    numerator = f"{item(f'{word}_emitted')}{to_count} + {item(f'{node}_floor')}"
    return f"(({numerator}) / ({item(f'{word}_overall')}{to_total} + {item(f'{node}_mass')}))"


def commit_counts(
    code: Code,
    loop: Loop,
    draws: Sequence[Draw],
    source: Callable[[Loop, Variable], str],
    change: str,
) -> None:
    """Change the token's cells in the shared tables: in `scrap`, unless `share` owns the row."""

    def owned_row(node: Node, number: str) -> str:
        owners = f"{node.name}_owners"
        code(f"owned = ({owners}[share] <= {number}) & ({number} < {owners}[share + 1])")
        return f"choose(owned, {terms.table_row(node, number)}, scrap)"

    terms.read_token(code, loop, draws, source)
    terms.count(code, loop, draws, change, owned_row)


def has_moved(loop: Loop) -> str:
    return " or ".join(f"{previous(loop, v)} != {terms.stored(loop, v)}" for v in loop.sampled)


def define_commit(module: Module, loop: Loop, code: Code) -> None:
    summary = "Apply a batch's moves to those rows of the shared tables that `share` owns."
    module.step(f"{loop.name}_commit", ["first", "last", "base", "share"], summary, code)


def write_commit(module: Module, plan: Plan, loop: Loop) -> None:
    code = Code()
    draws = [draw for draw in loop.draws if draw.node in shared_nodes(loop.draws)]

    def before(loop: Loop, variable: Variable) -> str:
        return (terms.stored if variable in loop.context else previous)(loop, variable)

    if not draws:
        code("pass")
        return define_commit(module, loop, code)
    masks = (
        f"differing({v.name}_previous, start - base, {v.name}_state, start)" for v in loop.sampled
    )
    code(f"doc = first\nstop = {loop.name}_starts[last]")
    with code.block("for start in range(base, stop, MASK_BITS)"):
        for n, mask in enumerate(masks):
            code(f"moved {'|=' if n else '='} {mask}")
        with code.block("while moved != 0"):
            code("""
                i, moved = start + lowest_bit(moved), moved & (moved - 1)
                if i >= stop:
                    break
            """)
            if loop.context or any(variable.kind is Kind.ENTRY for variable in loop.sampled):
                code(f"while {loop.name}_starts[doc + 1] <= i:\n    doc += 1")
            commit_counts(code, loop, draws, before, "-= 1")
            commit_counts(code, loop, draws, terms.stored, "+= 1")
    return define_commit(module, loop, code)
