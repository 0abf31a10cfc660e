"""Phrases that the story, the formulas and the diagram share."""

from topicsmith.explanation.notation import value
from topicsmith.script.network import Loop, Network, Unit


def unit_of(loop: Loop) -> str:
    """What completes "for each"."""
    if loop.unit is Unit.DOCUMENT:
        return "document"
    if loop.unit is Unit.PAIRS:
        return f"pair ({', '.join(draw.output for draw in loop.emissions)}) in {loop.column}"
    if loop.unit is Unit.NUMBERS:
        return f"{loop.name} in ({loop.column})"
    return f"{'distinct ' * loop.distinct}{loop.name} in {loop.column}"


def written_size(network: Network, name: str) -> str:
    """A hidden variable's size as the script gives it; empty if the data decide it."""
    expression = network.variables[name].expression
    if expression is not None:
        return "at most " * network.origin(name)[1].node.capped + value(expression).text
    return "unbounded" if network.origin(name)[1].node.concentration else ""


def description(network: Network) -> str:
    """The script's docstring on one line, without characters that a terminal or XML rejects."""
    printable = (c if c.isprintable() else " " for c in network.description)
    return " ".join("".join(printable).split())
