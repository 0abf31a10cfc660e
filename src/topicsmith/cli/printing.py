"""Results on standard output."""

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicsmith.notes import note

if TYPE_CHECKING:
    import polars as pl

Row = Mapping[str, Any]

_EXCERPT = 200  # characters
_LARGEST_SHOWN = 3  # topics of a group


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=_as_text))


def _as_text(value: object) -> str:
    return value.isoformat() if isinstance(value, date) else str(value)


def deliver(
    table: "pl.DataFrame", show: Callable[[Sequence[Row]], None], as_json: bool, out: Path | None
) -> None:
    """Print the table, and write it to `out` if there is one."""
    from topicsmith.storage.tables import write_table

    if out is not None:
        write_table(table, out)
    (print_json if as_json else show)(table.to_dicts())
    if out is not None:
        note(f"Saved {out}: {len(table):,} rows.")


def aligned(lines: Sequence[Sequence[str]], alignment: str) -> str:
    """Cells in columns, each aligned by its character of `alignment`: < or >."""
    cells = [[harmless(cell) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    forms = [f"{side}{width}" for side, width in zip(alignment, widths, strict=True)]
    return "\n".join("  ".join(map(format, line, forms)).rstrip() for line in cells)


def print_aligned(lines: Sequence[Sequence[str]], alignment: str) -> None:
    print(aligned(lines, alignment))


# Column: (alignment, how a value is shown).
_TOPIC_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "topic": (">", str),
    "name": ("<", str),
    "level": (">", str),
    "parent": (">", str),
    "size": (">", "{:6.1%}".format),
    "coherence": (">", "{:.3f}".format),
    "words": ("<", lambda words: " ".join(words) or "(empty)"),
}


def print_topics(topics: Sequence[Row], as_json: bool = False) -> None:
    if as_json:
        print_json(topics)
        return
    shown = {name: how for name, how in _TOPIC_COLUMNS.items() if not topics or name in topics[0]}
    lines = [
        ["" if row[name] is None else show(row[name]) for name, (_, show) in shown.items()]
        for row in topics
    ]
    print_aligned([list(shown), *lines], "".join(side for side, _ in shown.values()))


def print_typical(rows: Sequence[Row], words: Sequence[Sequence[str]]) -> None:
    for number, (topic, group) in enumerate(groupby(rows, lambda row: row["topic"])):
        documents = list(group)
        name = f" ({documents[0]['name']})" if documents[0].get("name") else ""
        print("\n" * bool(number) + harmless(f"Topic {topic}{name}: {' '.join(words[topic])}"))
        for row in documents:
            which = f"row {row['row']}" if row.get("id") in (None, "") else f"id {row['id']}"
            text = " ".join(
                " | ".join(str(row[c]) for c in ("title", "text") if row.get(c)).split()
            )
            text = text if len(text) <= _EXCERPT else text[: _EXCERPT - 3] + "..."
            print(harmless(f"  {row['share']:>4.0%}  {which}: {text}"))


def print_shares(rows: Sequence[Row]) -> None:
    """A line for each group, with its largest topics."""
    kind = next(iter(rows[0]))
    lines = [[kind, "documents", "largest topics", *[""] * (_LARGEST_SHOWN - 1)]]
    for value, group in groupby(rows, lambda row: row[kind]):
        topics = sorted(group, key=lambda row: -(row["share"] or 0))
        cells = [
            f"{row['share']:>4.0%} {row.get('name') or 'topic ' + str(row['topic'])}"
            for row in topics[:_LARGEST_SHOWN]
            if row["share"] is not None
        ]
        cells += [""] * (_LARGEST_SHOWN - len(cells))
        lines.append([str(value), f"{topics[0]['n_documents']:,}", *cells])
    print_aligned(lines, "<>" + "<" * _LARGEST_SHOWN)


def harmless(text: str) -> str:
    """The text with its control characters spelled out, so that a terminal will not obey them."""
    return "".join(ascii(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)
