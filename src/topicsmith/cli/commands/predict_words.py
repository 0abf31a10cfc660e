"""`topicsmith predict-words`."""

from pathlib import Path

import topicsmith as ts
from topicsmith.cli.app import Seed, Threads, app
from topicsmith.cli.opening import Pretokenized, read_for
from topicsmith.cli.options import Columns, Output
from topicsmith.cli.printing import print_aligned, print_json
from topicsmith.errors import whole_number
from topicsmith.notes import quiet

_MEASURES = {
    "pr_area": "Precision-recall area",
    "chance": "The same by chance",
    "rmse": "Root mean squared error",
}


@app.command(sort_key=37)
def predict_words(
    model: Path,
    data: Path,
    /,
    *,
    words: int | None = None,
    pretokenized: Pretokenized = False,
    seed: Seed = 0,
    threads: Threads = -1,
    columns: Columns = Columns(),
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
    with quiet(output.quiet):
        if not isinstance(loaded := ts.load(model), WordPrediction):
            raise ts.TopicsmithError(
                f"{model} holds a {type(loaded).__name__}, which does not predict presence. "
                "Fit one with --model chordal, latent-tree, bernoulli-mixture, rbm or bpfa."
            )
        loaded.set_params(n_jobs=threads)
        corpus = read_for(loaded, data, pretokenized, columns)
        scores = loaded.prediction_scores(corpus, n_words, seed)
    if output.json:
        print_json(scores)
    else:
        print_aligned([[label, f"{scores[name]:.4f}"] for name, label in _MEASURES.items()], "<>")
