"""`topicsmith predict-words`."""

from pathlib import Path

from topicsmith.cli.app import command
from topicsmith.cli.opening import open_model
from topicsmith.cli.options import Output, Reading, Seed, Threads
from topicsmith.cli.printing import print_aligned, print_json
from topicsmith.errors import whole_number

_MEASURES = {
    "pr_area": "Precision-recall area",
    "chance": "The same by chance",
    "rmse": "Root mean squared error",
}


@command
def predict_words(
    model: Path,
    data: Path,
    /,
    *,
    words: int | None = None,
    seed: Seed = 0,
    threads: Threads = -1,
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Measure how well a model of presence predicts each word from the rest of its document.

    Parameters
    ----------
    model
        A file written by `fit`: chordal, latent-tree, bernoulli-mixture, rbm or bpfa.
    data
        Documents that it was not fitted to, in any format that `fit` reads.
    words
        Predict this many random words of the vocabulary for each document; all unless given.
    """
    from topicsmith.api.binary import WordPrediction

    n_words = None if words is None else whole_number("--words", words, 1)
    models = "chordal, latent-tree, bernoulli-mixture, rbm or bpfa"
    loaded: WordPrediction = open_model(
        model, WordPrediction, "which does not predict presence", models
    )
    loaded.set_params(n_jobs=threads)
    corpus = reading.corpus(loaded, data)
    scores = loaded.prediction_scores(corpus, n_words, seed)
    if output.json:
        print_json(scores)
    else:
        print_aligned([[label, f"{scores[name]:.4f}"] for name, label in _MEASURES.items()], "<>")
