"""The view of a comparison of models."""

import polars as pl

from topicsmith.report import charts
from topicsmith.report.charts import Chart, chart, plain, rounded, titled
from topicsmith.report.page import View, counted

COLUMNS = (
    *("outcome", "rank", "model", "n_topics", "log_likelihood"),
    *("difference", "std_error", "coherence", "note"),
)

_OUTCOMES = {
    "sequence": "Predicting the words in order",
    "bag": "Predicting how often each word occurs",
    "presence": "Predicting which words occur",
    "pairs": "Predicting pairs of nearby words",
}
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star")


def comparison_view(table: pl.DataFrame, baseline: str) -> View:
    is_scored = pl.col("log_likelihood").is_finite().fill_null(False)
    outcomes = table.filter(is_scored).partition_by("outcome", as_dict=True)
    models = [name for name in table["model"].unique(maintain_order=True) if name != baseline]
    markup = {
        "outcomes": [
            (name, _OUTCOMES[name], rows.to_dicts()) for (name,), rows in outcomes.items()
        ],
        "unscored": table.filter(~is_scored).to_dicts(),
    }
    drawn = {name: _likelihoods(rows, models, baseline) for (name,), rows in outcomes.items()}
    facts = [counted(len(models), "model"), "ranked by the likelihood of held-out documents"]
    return View("comparison", "Comparison", facts, markup=markup, charts=drawn)


def _likelihoods(rows: pl.DataFrame, models: list[str], baseline: str) -> Chart:
    """A model keeps its colour and symbol from one outcome to the next."""
    fits = rows.filter(pl.col("model") != baseline).sort("n_topics", nulls_last=True)
    sizes = fits["n_topics"].unique(maintain_order=True).to_list()
    present = [model for model in models if model in fits["model"]]
    traces = []
    for place, model in enumerate(present):
        own, number = fits.filter(model=model), models.index(model)
        colour = charts.COLOURS[number % len(charts.COLOURS)]
        aside = 0.2 * ((place + 0.5) / len(present) - 0.5)  # so that error bars do not overlap
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": plain(model, 40),
                "x": [sizes.index(size) + aside for size in own["n_topics"]],
                "y": rounded(own["log_likelihood"], 8),
                "error_y": {"array": rounded(2 * own["std_error"]), "thickness": 1.5, "width": 4},
                "marker": {"symbol": _SYMBOLS[number % len(_SYMBOLS)], "size": 9, "color": colour},
                "line": {"color": colour, "width": 1.5},
                "hoverinfo": "y+name",
            }
        )
    for level, error in rows.filter(model=baseline).select("log_likelihood", "std_error").rows():
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "name": f"{baseline} (baseline)",
                "x": [-0.5, max(len(sizes), 1) - 0.5],
                "y": [level, level],
                "error_y": {"array": rounded([2 * error] * 2), "thickness": 1.5, "width": 4},
                "line": {"color": "#566472", "dash": "dash", "width": 1.5},
                "hoverinfo": "y+name",
            }
        )
    ticks = ["not set" if size is None else str(size) for size in sizes]
    return chart(
        traces,
        titled("Topics", tickvals=list(range(len(sizes))), ticktext=ticks, showgrid=False),
        titled("Log-likelihood per document"),
        showlegend=True,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
    )
