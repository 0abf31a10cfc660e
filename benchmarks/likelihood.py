"""The accuracy and speed of exact likelihoods, and the estimators measured against them."""

import json
from pathlib import Path

import numpy as np
from scipy.linalg import block_diag

import topicsmith as ts
from benchmarks.common import print_head, print_row, print_target
from benchmarks.estimates import N_SWEEPS, N_TOPICS, fitted, rmse, samples_for, trial
from benchmarks.likelihood_figures import draw_figures

CASES = Path(__file__).parents[1] / "tests" / "likelihood-cases.json"
# Milliseconds for a document of so many different words, which `exact` must not exceed.
ALLOWED = {
    "counts": {5: 0.014, 10: 0.025, 12: 0.1, 15: 2.3, 18: 62, 20: 580},
    "presence": {5: 0.6, 10: 1.9, 12: 4.3, 15: 34, 18: 550},
}
ESTIMATORS = ("ais", "smc", "ub-vis", "lb-vis", "l2r", "l2r-sampled", "ds", "hm")
MILLISECONDS = 10  # that each estimator gets for a document
N_COMPARED, N_COVERED, N_JOINED = 100, 800, 8


def _snippet_models(data: Path) -> tuple[dict, list[list[str]]]:
    models = {
        kind.__name__: kind(N_TOPICS, n_sweeps=N_SWEEPS) for kind in (ts.LDA, ts.PFA, ts.BPFA)
    }
    held_out = [fitted(model, data, "search-snippets") for model in models.values()]
    return models, held_out[0]


def _reference_error(case: dict) -> float:
    given = (case[name] for name in ("phi", "alpha", "r", "p") if name in case)
    model = getattr(ts, case["family"].upper()).from_parameters(*given)
    found = model.likelihood([case["counts"]], "exact")["log_likelihood"][0]
    return abs(found - case["log_likelihood"])


def _distinct(texts: list[list[str]], n_words: int, n_documents: int) -> ts.Corpus:
    """Each is the first so many different words, reading on from the start of some text."""
    starts = (start % (len(texts) - 10) for start in range(n_documents))
    runs = (dict.fromkeys(w for text in texts[at : at + 10] for w in text) for at in starts)
    return ts.Corpus.from_tokens([list(words)[:n_words] for words in runs])


def run_exact(data: Path) -> None:
    errors = [_reference_error(case) for case in json.loads(CASES.read_text())]
    models, texts = _snippet_models(data)
    title = f"Exact likelihood with {N_TOPICS} topics: milliseconds for each document"
    print_head(title, "Model", "Words", "One thread", "All threads", "Allowed")
    shares = []
    for name, model in models.items():
        for n_words, allowed in ALLOWED["presence" if name == "BPFA" else "counts"].items():
            corpus = _distinct(texts, n_words, int(np.clip(300 / allowed, 4, 10_000)))
            one, every = (
                trial(model.set_params(n_jobs=n), corpus, "exact").milliseconds for n in (1, -1)
            )
            shares.append(one / allowed)
            print_row(name, n_words, f"{one:.3g}", f"{every:.3g}", allowed)
    worst = max(errors)
    print_target(f"Worst of {len(errors)} reference cases", f"{worst:.0e}", "1e-9", worst <= 1e-9)
    print_target("Largest share of the time allowed", f"{max(shares):.2f}", "1", max(shares) <= 1)


def _with_truth(model, texts: list[list[str]]) -> tuple[list[list[str]], np.ndarray]:
    """The longest documents whose exact value is quick to find, and those values."""
    sizes, (fewest, most) = (len, (12, 18)) if isinstance(model, ts.PFA) else (_n_words, (10, 14))
    chosen = [text for text in texts if fewest <= sizes(text) <= most][:N_COVERED]
    return chosen, trial(model, ts.Corpus.from_tokens(chosen), "exact").values


def _n_words(text: list[str]) -> int:
    return len(set(text))


def _joined(model, texts: list[list[str]], truth: np.ndarray) -> tuple:
    """Long documents with an exact truth: each part has its own copy of the topics and words."""
    phi = block_diag(*[model.topic_word_] * N_JOINED)
    words = [f"{word}/{part}" for part in range(N_JOINED) for word in model.vocabulary_]
    r, p = np.tile(model.r_, N_JOINED), np.tile(model.p_, N_JOINED)
    rows = np.arange(len(texts) // N_JOINED * N_JOINED).reshape(-1, N_JOINED)
    long = [[f"{w}/{part}" for part, row in enumerate(own) for w in texts[row]] for own in rows]
    wide = type(model).from_parameters(phi, r, p, words).set_params(n_jobs=1)
    return wide, long, truth[rows].sum(axis=1)


def _at_equal_time(known: dict) -> None:
    title = "Estimators at equal time, on held-out search snippets"
    print_head(title, "Model", "Method", "Samples", "ms", "RMSE", "Bias")
    errors = {}
    for name, (model, texts, truth) in known.items():
        corpus, truth = ts.Corpus.from_tokens(texts[:N_COMPARED]), truth[:N_COMPARED]
        for method in ESTIMATORS:
            found = trial(model, corpus, method, samples_for(model, corpus, method, MILLISECONDS))
            errors[name, method] = error = rmse(found.values, truth)
            cells = (
                f"{found.milliseconds:.1f}",
                f"{error:.3f}",
                f"{np.mean(found.values - truth):+.3f}",
            )
            print_row(name, method, f"{found.n_samples:,}", *cells)
    for name in known:
        ratio = errors[name, "ais"] / errors[name, "ub-vis"]
        print_target(f"{name}: RMSE of ais over ub-vis's", f"{ratio:.2f}", "0.25", ratio <= 0.25)


def _coverage(known: dict) -> None:
    columns = "Documents", "Tokens", "ms", "RMSE", "Called unreliable", "The others covered"
    print_head("95% intervals of ais, at its default effort", "Model", *columns)
    shares = []
    for name, short in known.items():
        for label, (model, texts, truth) in ((name, short), (f"{name}, joined", _joined(*short))):
            found = trial(model, corpus := ts.Corpus.from_tokens(texts), "ais")
            covered, error = found.covers(truth)[~found.flagged], rmse(found.values, truth)
            shares.append(covered.mean())
            cells = (
                f"{corpus.n_tokens / len(corpus):.0f}",
                f"{found.milliseconds:.1f}",
                f"{error:.3f}",
            )
            print_row(
                label, len(corpus), *cells, f"{found.flagged.mean():.0%}", f"{shares[-1]:.1%}"
            )
    print_target("Least coverage", f"{min(shares):.1%}", "90%", min(shares) >= 0.9)


def run_estimators(data: Path) -> None:
    models, texts = _snippet_models(data)
    known = {name: (models[name], *_with_truth(models[name], texts)) for name in ("PFA", "BPFA")}
    _at_equal_time(known)
    _coverage(known)
    draw_figures(data)
