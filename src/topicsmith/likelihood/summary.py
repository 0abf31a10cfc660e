"""What a table of likelihoods amounts to."""

from typing import Any

import polars as pl

from topicsmith.likelihood.scores import UNRELIABLE


def summarise(table: pl.DataFrame) -> dict[str, Any]:
    """Totals in the types that JSON has. The log-likelihood is summed where it is finite."""
    finite = table.filter(pl.col("log_likelihood").is_finite())
    methods = table["method"].drop_nulls().value_counts(name="n").sort("n", "method")
    has_errors = finite["std_error"].null_count() == 0
    total, n_scored = float(finite["log_likelihood"].sum()), int(finite["n_tokens"].sum())
    return {
        "n_rows": len(table),
        "n_unscored": table["log_likelihood"].null_count(),
        "n_impossible": int(table["log_likelihood"].is_infinite().sum()),
        "n_tokens": int(table["n_tokens"].sum()),
        "n_unknown": int(table["n_unknown"].sum()),
        "log_likelihood": total,
        "per_token": total / n_scored if n_scored else None,
        "std_error": float((finite["std_error"] ** 2).sum()) ** 0.5 if has_errors else None,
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
    return (
        total
        if summary["per_token"] is None
        else f"{total}, or {summary['per_token']:.4f} per token"
    )
