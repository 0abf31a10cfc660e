"""Comparisons of models, and of numbers of topics, for the terminal."""

from collections.abc import Sequence
from itertools import groupby

from topicsmith.cli.printing import Row, aligned, harmless

_OUTCOMES = {
    "sequence": "its words in order, given its length",
    "bag": "its counts of words",
    "presence": "which words it has",
    "pairs": "its pairs of nearby words",
}
_BAR = 30


def print_comparison(rows: Sequence[Row]) -> None:
    """A table for each outcome, and then the models that have no likelihood."""
    tables = [(outcome, list(table)) for outcome, table in groupby(rows, lambda r: r["outcome"])]
    for number, (outcome, table) in enumerate(tables):
        title = f"Log-likelihood per held-out document, of {_OUTCOMES.get(outcome, outcome)}:"
        print("\n" * bool(number) + (title if outcome else "Without a likelihood:"))
        print(_comparison(table))
        for row in table:
            if row["note"]:
                print("\n".join(map(harmless, f"{_called(row)}: {row['note']}".splitlines())))
        if outcome:
            print(harmless(_verdict(table)))
    if sum(outcome is not None for outcome, _ in tables) > 1:
        print("\nThese tables are of different things, so their likelihoods cannot be compared.")


def curve_text(rows: Sequence[Row]) -> str:
    """The numbers of topics that were tried, each with a bar for its gain over one topic."""
    gains = [row["log_likelihood"] - rows[0]["log_likelihood"] for row in rows]
    lines = [["topics", "log-likelihood", "difference", "", ""]]
    for row, gain in zip(rows, gains, strict=True):
        bar = "#" * round(_BAR * gain / max(gains)) if gain > 0 else ""
        gap = "" if row["chosen"] else _gap(row)
        likelihood = f"{row['log_likelihood']:,.2f}"
        lines.append([str(row["n_topics"]), likelihood, gap, bar, "chosen" * row["chosen"]])
    return aligned(lines, ">>><<")


def _comparison(table: Sequence[Row]) -> str:
    """Without the columns that are empty."""

    def column(name: str, form: str = "") -> list[str]:
        return ["" if row[name] is None else format(row[name], form) for row in table]

    columns = {
        "rank": column("rank"),
        "model": column("model"),
        "topics": column("n_topics"),
        "log-likelihood": column("log_likelihood", ",.2f"),
        "difference": [_gap(row) if (row["rank"] or 1) > 1 else "" for row in table],
        "perplexity": column("perplexity", ",.1f"),
        "coherence": column("coherence", ".3f"),
        "seconds": column("fit_seconds", ".1f"),
        "method": column("method"),
    }
    shown = {name: cells for name, cells in columns.items() if any(cells)}
    alignment = "".join("<" if name in ("model", "method") else ">" for name in shown)
    return aligned([list(shown), *zip(*shown.values(), strict=True)], alignment)


def _verdict(table: Sequence[Row]) -> str:
    close = [_called(row) for row in table[1:] if -row["difference"] <= 2 * row["std_error"]]
    if not close:
        return f"Best: {_called(table[0])}, by over two standard errors."
    return f"Best: {_called(table[0])}. Within two standard errors of it: {', '.join(close)}."


def _called(row: Row) -> str:
    return str(row["model"]) + (f" ({row['n_topics']} topics)" if row["n_topics"] else "")


def _gap(row: Row) -> str:
    return f"{row['difference']:+,.2f} +/- {row['std_error']:.2f}"
