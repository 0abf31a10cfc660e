"""Does `--topics auto` find the number of topics that a corpus was drawn with?"""

from functools import partial
from pathlib import Path

import topicsmith as ts
from benchmarks.common import print_head, print_row, print_target, timed
from topicsmith.api.topic_count import choose_topics

# Name: (documents, tokens in each, the prior on their shares summed over topics).
SHAPES = {"short": (6000, 12, 1.0), "long": (1000, 150, 2.5)}
N_WORDS, BETA = 2000, 0.02


def draw(n_topics: int, shape: str, seed: int) -> ts.Corpus:
    n_documents, length, concentration = SHAPES[shape]
    truth = ts.LDA(n_topics, alpha=concentration / n_topics, beta=BETA)
    return truth.simulate(n_documents, length, n_words=N_WORDS, random_state=seed).corpus


def run(data: Path, seeds: int = 3, n_jobs: int = -1) -> None:
    choose_topics(ts.LDA(n_jobs=n_jobs), draw(5, "short", 0)[:300])  # compiles
    print_head("Choosing the number of topics", "Documents", "True", "Chosen", "Fits", "Seconds")
    errors = []
    for shape in SHAPES:
        for true in (5, 20, 50):
            found = []
            for seed in range(seeds):
                model, corpus = ts.LDA(random_state=seed, n_jobs=n_jobs), draw(true, shape, seed)
                seconds, (chosen, curve) = timed(partial(choose_topics, model, corpus))
                found.append((chosen, len(curve) - 1, f"{seconds:.1f}"))
                errors.append(abs(chosen - true) / true)
            print_row(shape, true, *(", ".join(map(str, x)) for x in zip(*found, strict=True)))
    worst = max(errors)
    print_target("Largest error in the number of topics", f"{worst:.0%}", "20%", worst <= 0.2)
