"""A network as SVG: one column of boxes, with the edges that skip a box in lanes to its right."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from itertools import groupby

from topicsmith.explanation.boxes import Box, boxes
from topicsmith.explanation.wording import description
from topicsmith.script.network import DOC, Network

# Styles are attributes, and there are no ids, so that any number of diagrams can share a page.
_INK, _FAINT, _EDGE = "#1c2733", "#566573", "#1f5fa8"
_SHAPES = {
    "node": 'rx="4" fill="#ffffff"',
    "computed": 'rx="4" fill="#fdf6e3" stroke-dasharray="2 2"',
    "observed": 'rx="15" fill="#cfd8e0"',
}
_LARGE, _SMALL = 14, 12  # font sizes
_CHARACTER = 0.62  # the width of a monospaced character, as a share of its size
_LINE, _PAD, _GAP, _HEADING, _LANE, _DOC_ARROW = 17, 12, 44, 30, 16, 58


@dataclass(frozen=True)
class _Placed:
    """The column's middle is at x = 0."""

    box: Box
    top: int
    bottom: int
    half_width: int
    from_above: str  # the input that the box before it outputs, if any
    from_side: tuple[str, ...]

    def port(self, name: str) -> int:
        """The height at which a variable comes in from the side."""
        offset = 2 * self.from_side.index(name) + 1 - len(self.from_side)
        return (self.top + self.bottom + offset * _LINE) // 2


def diagram(network: Network) -> str:
    column = _place(boxes(network))
    lanes = _lanes(column)
    left = -max(map(_reach_left, column)) - _PAD
    names = (p.half_width + _width(n, _SMALL) + 2 * _PAD for p in column for n in p.from_side)
    first_lane = max([*names, *(p.half_width + _PAD for p in column)])
    right = first_lane + _LANE * (max(lanes.values(), default=-1) + 1)
    bottom = column[-1].bottom + 2 * _PAD

    parts = [*_plate("for each document", left - _PAD, 0, right + _PAD, bottom, "#f7f9fb")]
    for _, group in groupby(column, lambda placed: placed.box.loop):
        first, *others = group
        if first.box.plate:
            edges = left, first.top - _HEADING, right, [first, *others][-1].bottom + _PAD
            parts += _plate(first.box.plate, *edges, "#ebf0f5")
    for position, placed in enumerate(column):
        lane = first_lane + _LANE * lanes.get(placed.box.output, 0)
        parts += [*_box(placed), *_edges(placed, column[position + 1 :], lane)]

    width, height = right - left + 2 * _PAD + 2, bottom + 2
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" '
            f'viewBox="{left - _PAD - 1} -1 {width} {height}" '
            'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
            f"<title>{escape(network.name)}</title>",
            f"<desc>{escape(description(network))}</desc>",
            *parts,
            "</svg>\n",
        ]
    )


def _width(text: str, size: int) -> int:
    return round(len(text) * size * _CHARACTER)


def _place(in_order: list[Box]) -> list[_Placed]:
    column: list[_Placed] = []
    for box in in_order:
        before = column[-1] if column else None
        top = before.bottom + (_GAP if before.box.output else _PAD) if before else _HEADING
        if not before or before.box.loop != box.loop:
            top += _HEADING * bool(box.plate) + _PAD * bool(before and before.box.plate)
        inputs = *box.inputs, *box.tested
        above = before.box.output if before and before.box.output in inputs else ""
        side = tuple(name for name in inputs if name != above)
        n_lines = max(len(box.title) + len(box.notes), len(side))
        widths = [_width(t, _LARGE) for t in box.title] + [_width(t, _SMALL) for t in box.notes]
        bottom = top + n_lines * _LINE + _PAD + 2
        column.append(_Placed(box, top, bottom, max(widths) // 2 + _PAD, above, side))
    return column


def _reach_left(placed: _Placed) -> int:
    box = placed.box
    headings = (_width(text, _SMALL) for text in (box.label, box.plate, "for each document"))
    return max(placed.half_width + _DOC_ARROW * box.takes_doc, max(headings) + _PAD)


def _lanes(column: list[_Placed]) -> dict[str, int]:
    """A lane for each variable that skips a box. Short edges go innermost, and so cross least."""
    starts = {placed.box.output: placed.bottom for placed in column}
    ends = {name: placed.bottom for placed in column for name in placed.from_side}
    lanes: dict[str, int] = {}
    for name in sorted(ends, key=lambda name: ends[name] - starts[name]):
        taken = {n for o, n in lanes.items() if starts[o] < ends[name] and starts[name] < ends[o]}
        lanes[name] = min(set(range(len(taken) + 1)) - taken)
    return lanes


def _text(text: str, x: int, y: int, anchor: str, colour: str, size: int = _SMALL) -> str:
    style = f'text-anchor="{anchor}" fill="{colour}" font-size="{size}"'
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'


def _rectangle(left: int, top: int, right: int, bottom: int, style: str) -> str:
    return f'<rect x="{left}" y="{top}" width="{right - left}" height="{bottom - top}" {style}/>'


def _line(path: str, dashed: bool = False) -> str:
    dashes = ' stroke-dasharray="5 3"' * dashed
    return f'<path d="{path}" fill="none" stroke="{_EDGE}" stroke-width="1.4"{dashes}/>'


def _junction(x: int, y: int) -> str:
    return f'<circle cx="{x}" cy="{y}" r="3" fill="{_EDGE}"/>'


def _arrowhead(x: int, y: int, degrees: int) -> str:
    """With its tip at (x, y), turned clockwise from pointing right."""
    place = f"translate({x} {y}) rotate({degrees})"
    return f'<path d="M0 0L-9 -4V4Z" fill="{_EDGE}" transform="{place}"/>'


def _plate(heading: str, left: int, top: int, right: int, bottom: int, fill: str) -> list[str]:
    frame = _rectangle(left, top, right, bottom, f'rx="8" fill="{fill}" stroke="#9aa8b5"')
    return [frame, _text(heading, left + 8, top + _LINE, "start", _FAINT)]


def _box(placed: _Placed) -> Iterator[str]:
    box, half, middle = placed.box, placed.half_width, (placed.top + placed.bottom) // 2
    style = f'class="{box.kind}" {_SHAPES[box.kind]} stroke="{_INK}"'
    yield _rectangle(-half, placed.top, half, placed.bottom, style)
    lines = [(t, _INK, _LARGE) for t in box.title] + [(t, _FAINT, _SMALL) for t in box.notes]
    for n, (text, colour, size) in enumerate(lines):
        y = middle + (2 * n + 1 - len(lines)) * _LINE // 2 + size // 3
        yield _text(text, 0, y, "middle", colour, size)
    if box.takes_doc:
        tail = -half - _DOC_ARROW // 2
        yield _text(DOC, tail - 4, middle + _SMALL // 3, "end", _EDGE)
        yield _line(f"M{tail} {middle}H{-half - 2}")
        yield _arrowhead(-half, middle, 0)


def _edges(source: _Placed, later: list[_Placed], lane: int) -> Iterator[str]:
    """The edges of a box's output. Dashed ones end where the variable is only tested."""
    name, fork = source.box.output, source.bottom + _GAP // 2 - 4
    if not name:
        return
    yield _line(f"M0 {source.bottom}V{fork}")
    if source.box.label:
        yield _text(source.box.label, -8, fork + _SMALL // 3, "end", _EDGE)
    if later[0].from_above:
        yield _line(f"M0 {fork}V{later[0].top - 2}", name in later[0].box.tested)
        yield _arrowhead(0, later[0].top, 90)
    takers = [placed for placed in later if name in placed.from_side]
    if takers:
        yield _junction(0, fork)
        yield from (_junction(lane, placed.port(name)) for placed in takers[:-1])
        only_tested = all(name in placed.box.tested for placed in takers)
        yield _line(f"M0 {fork}H{lane}V{takers[-1].port(name)}", only_tested)
    for placed in takers:
        x, y = placed.half_width, placed.port(name)
        yield _line(f"M{lane} {y}H{x + 2}", name in placed.box.tested)
        yield _arrowhead(x, y, 180)
        yield _text(name, x + _PAD + 2, y - 4, "start", _EDGE)
