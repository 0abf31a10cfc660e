"""Does `--topics auto` find the number of topics that a corpus was drawn with?"""

from functools import partial
from itertools import product
from pathlib import Path

import topicsmith as ts
from benchmarks.common import print_head, print_row, print_target, timed

# Name: (documents, tokens in each, the prior on their shares summed over topics).
SHAPES = {"short": (6000, 12, 1.0), "long": (1000, 150, 2.5)}
TOPICS = (5, 20, 50)
N_WORDS, BETA = 2000, 0.02


def draw(n_topics: int, shape: str, seed: int) -> ts.Corpus:
    n_documents, length, concentration = SHAPES[shape]
    truth = ts.LDA(n_topics, alpha=concentration / n_topics, beta=BETA)
    return truth.simulate(n_documents, length, n_words=N_WORDS, random_state=seed).corpus


def _fit(corpus: ts.Corpus, seed: int):
    """As `topicsmith fit --topics auto` does."""
    return ts.auto_model(corpus, "auto", random_state=seed).fit(corpus)


def run(data: Path, seeds: int = 3) -> None:
    for shape in SHAPES:
        _fit(draw(5, shape, 0)[:400], 0)  # compiles
    print_head("Choosing the number of topics", "Documents", "True", "Chosen", "Tried", "Seconds")
    errors = []
    for shape, true in product(SHAPES, TOPICS):
        found = []
        for seed in range(seeds):
            seconds, model = timed(partial(_fit, draw(true, shape, seed), seed))
            chosen = len(model.topic_word_)
            found.append((chosen, len(model.topic_curve_) - 1, f"{seconds:.1f}"))
            errors.append(abs(chosen - true) / true)
        print_row(shape, true, *(", ".join(map(str, x)) for x in zip(*found, strict=True)))
    worst = max(errors)
    print_target("Largest error in the number of topics", f"{worst:.0%}", "20%", worst <= 0.2)
