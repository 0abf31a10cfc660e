"""The probability of the data, given the nodes' distributions."""

from topicsmith.explanation import factors as f
from topicsmith.explanation import notation as m
from topicsmith.explanation.notation import Formula, Math
from topicsmith.explanation.wording import unit_of
from topicsmith.script.network import Family, Kind, Loop, Network

_every = m.Form("every %s", r"\text{every } %s")
_poisson = m.Form("Poisson(%s | %s)", r"\mathrm{Poisson}\left(%s \mid %s\right)")
_minus, _complement = m.Form("-%s", "-%s"), m.Form("1 - %s", "1 - %s")
_DATA = Math("data", r"\text{data}")


def likelihoods(network: Network) -> tuple[Formula, ...]:
    """One for a unit of each loop, then the one that joins them into a document's."""
    if network.rate_node:
        return _of_counts(network.text_loop)
    units = [_of_unit(network, loop) for loop in network.loops]
    head = network.head
    factors = _chances(head)
    for loop, unit in zip(network.loops, units, strict=True):
        outputs = f.symbols([draw.output for draw in loop.emissions])
        factors.append(m.product_over(m.joined(m.COMMA, outputs), unit.left))
    factors += map(f.response_probability, network.responses)
    summed = f.symbols([variable.name for variable in head.sampled])
    summed += [_every(m.symbol(name)) for name in network.variables if network.is_coupled(name)]
    left, where = m.given(_DATA, f.DOCUMENT), f.definitions(head)
    return *units, Formula("For each document", left, m.product(factors, summed), where=where)


def _of_counts(loop: Loop) -> tuple[Formula, ...]:
    """Given its rates, a document's count of each word is Poisson."""
    word = m.symbol(loop.name)
    rate, count = (m.indexed(m.symbol(name), [f.DOCUMENT, word]) for name in ("rate", "count"))
    terms = m.product(_chances(loop), f.symbols([variable.name for variable in loop.sampled]))
    chance = _poisson(count, rate)
    if loop.distinct:
        absent = m.exp(_minus(rate))
        chance = m.either(_complement(absent), m.member(word, f.entries(loop.column)), absent)
    return (
        Formula(f"For each {loop.name} of the vocabulary", rate, terms),
        Formula("For each document", m.given(_DATA, f.DOCUMENT), (m.product_over(word, chance),)),
    )


def _of_unit(network: Network, loop: Loop) -> Formula:
    # A variable that is copied or averaged can be summed out only for the whole document.
    hidden = [variable.name for variable in loop.sampled]
    kept = [name for name in hidden if network.is_coupled(name)]
    summed = f.symbols([name for name in hidden if name not in kept])
    outputs = [draw.output for draw in loop.emissions]
    used = loop.sources(name for draw in loop.draws for name in draw.inputs)
    known = [v.name for v in loop.context if v.sampled and v.name in used]
    known += [variable.name for variable in loop.given if variable.kind is Kind.SEGMENT]
    copied = [_every(m.symbol(d.node.name)) for d in loop.draws if d.node.family is Family.COPY]
    conditions = m.joined(m.COMMA, [f.DOCUMENT, *f.symbols(known), *copied])
    left = m.given(m.joined(m.COMMA, f.symbols([*outputs, *kept])), conditions)
    factors = m.product(_chances(loop), summed)
    return Formula(f"For each {unit_of(loop)}", left, factors, where=f.definitions(loop))


def _chances(loop: Loop) -> list[Math]:
    """The chance of each value that the loop picks or draws, in order."""
    draws = {draw.output: draw for draw in loop.draws}
    chances = []
    for variable in loop.variables:
        if variable.kind is Kind.ENTRY:
            entries = f.entries(variable.column)
            listed = m.indicator(m.member(m.symbol(variable.name), entries))
            chances.append(m.over(listed, m.size_of(entries)))
        elif draw := draws.get(variable.name):
            chances.append(f.if_drawn(draw, f.probability(draw)))
    return chances
