"""What a table of likelihoods amounts to."""

import math
from collections.abc import Iterable
from typing import Any

import polars as pl

from topicsmith.likelihood.scores import UNRELIABLE


def tally(table: pl.DataFrame) -> pl.DataFrame:
    """Sums by method. The log-likelihood is summed where it is finite."""
    value = pl.col("log_likelihood")
    finite = value.is_finite()
    return table.group_by("method", maintain_order=True).agg(
        pl.col("n_tokens", "n_unknown").sum(),
        n_rows=pl.len().cast(pl.Int64),
        n_unscored=value.null_count().cast(pl.Int64),
        n_impossible=value.is_infinite().sum().cast(pl.Int64),
        log_likelihood=value.filter(finite).sum(),
        n_scored=pl.col("n_tokens").filter(finite).sum(),
        variance=pl.col("std_error").filter(finite).fill_null(math.nan).pow(2).sum(),
    )


def summarise(tallies: Iterable[pl.DataFrame]) -> dict[str, Any]:
    """Totals in the types that JSON has, from the `tally` of each part of a table."""
    by_method = pl.concat(tallies).group_by("method", maintain_order=True).sum()
    sums = by_method.drop("method").sum().row(0, named=True)
    methods = by_method.select("method", "n_rows").drop_nulls().sort("n_rows", "method")
    counts = ("n_rows", "n_unscored", "n_impossible", "n_tokens", "n_unknown", "log_likelihood")
    return {name: sums[name] for name in counts} | {
        "per_token": sums["log_likelihood"] / sums["n_scored"] if sums["n_scored"] else None,
        "std_error": None if math.isnan(sums["variance"]) else math.sqrt(sums["variance"]),
        "methods": dict(methods.reverse().iter_rows()),
    }


def describe(summary: dict[str, Any]) -> str:
    methods = ", ".join(f"{n:,} by {name}" for name, n in summary["methods"].items())
    lines = [f"{summary['n_rows']:,} rows{', ' * bool(methods)}{methods}."]
    if summary["n_unknown"]:
        lines.append(
            f"{summary['n_unknown']:,} of {summary['n_tokens']:,} tokens are unknown, and each "
            f"costs as much as the unlikeliest word. Rows with no known word: "
            f"{summary['n_unscored']:,}."
        )
    if summary["n_impossible"]:
        lines.append(f"Rows with a word that no topic can emit: {summary['n_impossible']:,}.")
    if any(name.endswith(UNRELIABLE) for name in summary["methods"]):
        lines.append("Rows with unreliable error bars tend to be too low; more --samples helps.")
    return "\n".join(lines)


def describe_total(summary: dict[str, Any]) -> str:
    """Of the rows with a finite value."""
    error = f" +/- {summary['std_error']:.2g}" if summary["std_error"] else ""
    total = f"Log-likelihood: {summary['log_likelihood']:,.2f}{error}"
    per_token = summary["per_token"]
    return total if per_token is None else f"{total}, or {per_token:.4f} per token"
