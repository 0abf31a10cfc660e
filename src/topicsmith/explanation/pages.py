"""The parts of an explanation, laid out as plain text or as a LaTeX document."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import fill, indent

from topicsmith.explanation.notation import Formula, Math, as_latex
from topicsmith.explanation.planning import LoopPlan, Table
from topicsmith.explanation.story import Step

_WIDTH = 96


def text(name: str, description: str, sections: Mapping[str, str]) -> str:
    opening = fill(f"{name}: {description}" if description else name, _WIDTH)
    parts = (f"{title}\n{'-' * len(title)}\n{body}" for title, body in sections.items())
    return "\n\n".join([opening, *parts])


def _item(line: str, marker: str = "- ") -> str:
    return fill(line, _WIDTH, initial_indent=marker, subsequent_indent=" " * len(marker))


def story_text(steps: Sequence[Step], depth: int = 0) -> str:
    lines = []
    for number, step in enumerate(steps, 1):
        lines.append(_item(step.text, f"{'   ' * depth}{number}. "))
        if step.steps:
            lines.append(story_text(step.steps, depth + 1))
    return "\n".join(lines)


def formulas_text(formulas: Sequence[Formula]) -> str:
    return "\n\n".join(f"{formula.title}:\n{indent(formula.text, '  ')}" for formula in formulas)


def legend_text(legend: Sequence[Math]) -> str:
    return "\n".join(_item(line.text) for line in legend)


def plan_text(
    loops: Sequence[LoopPlan],
    tables: Sequence[Table],
    sizes: Mapping[str, int],
    placeholders: Sequence[str],
) -> str:
    lines = [f"Sizes: {', '.join(f'{n} = {size:,}' for n, size in sizes.items())}."] * bool(sizes)
    if placeholders:
        lines.append(fill(f"Placeholders, as there is no data: {'; '.join(placeholders)}.", _WIDTH))
    for loop in loops:
        cost = f", about {_steps(loop.cost)}" * bool(loop.cost)
        lines += ["", f"For each {loop.unit}: {loop.strategy}{cost}.", f"  {loop.method}"]
        if others := [f"{name} ({_steps(n)})" for name, n in loop.alternatives.items()]:
            lines.append(f"  Also possible: {', '.join(others)}.")
    return "\n".join([*lines, "", *_table_lines(tables)]).lstrip("\n")


def _steps(n: int) -> str:
    return f"{n:,} step{'s' * (n != 1)}"


def _table_lines(tables: Sequence[Table]) -> Iterator[str]:
    width = max(len("table"), *(len(table.node) for table in tables))
    yield f"{'table':<{width}}  components    outcomes  memory"
    for table in tables:
        memory = "sparse: grows with the tokens" if table.n_bytes is None else _bytes(table.n_bytes)
        memory += " for each document being sampled" * table.per_document
        yield f"{table.node:<{width}}  {table.components:>10,}  {table.outcomes:>10,}  {memory}"


def _bytes(n: int) -> str:
    units = {"GB": 2**30, "MB": 2**20, "KB": 2**10}
    return next((f"{n / size:,.1f} {unit}" for unit, size in units.items() if n >= size), f"{n} B")


def latex(
    name: str,
    description: str,
    steps: Sequence[Step],
    formulas: Mapping[str, Sequence[Formula]],
    legend: Sequence[Math],
) -> str:
    lines = [
        r"\documentclass{article}",
        r"\usepackage{amsmath}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\begin{document}",
        r"\raggedright",
        rf"\section*{{{as_latex(name)}}}",
        as_latex(description),
        r"\subsection*{Story}",
        *_story_latex(steps),
    ]
    for title, found in formulas.items():
        lines.append(rf"\subsection*{{{title}}}")
        for formula in found:
            lines += [f"{as_latex(formula.title)}:", r"\[", formula.latex, r"\]"]
    lines += [r"\subsection*{Symbols}", r"\begin{itemize}"]
    lines += [rf"\item {line.latex}" for line in legend]
    return "\n".join([*lines, r"\end{itemize}", r"\end{document}", ""])


def _story_latex(steps: Sequence[Step]) -> Iterator[str]:
    yield r"\begin{enumerate}"
    for step in steps:
        yield rf"\item {as_latex(step.text)}"
        if step.steps:
            yield from _story_latex(step.steps)
    yield r"\end{enumerate}"
