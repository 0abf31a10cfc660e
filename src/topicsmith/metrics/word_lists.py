"""What can be told from topics' top words alone."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from topicsmith.deferred import pl
from topicsmith.errors import TopicsmithError, listing, whole_number
from topicsmith.forks import fork_safe
from topicsmith.notes import note

# Each topic's words, best first; or a table with a column `words`, as `model.topics()` gives.
Topics: TypeAlias = "Iterable[Sequence[str]] | pl.DataFrame"


def word_lists(topics: Topics) -> list[list[str]]:
    """Each topic's distinct words, in order."""
    given: Any = topics
    if isinstance(given, pl.DataFrame):
        given = given.get_column("words", default=None)
    lists = list(given) if isinstance(given, Iterable) else []
    if lists and all(isinstance(row, Iterable) and not isinstance(row, str) for row in lists):
        lists = [list(row) for row in lists]
        if all(isinstance(word, str) for row in lists for word in row):
            return [list(dict.fromkeys(map(str, row))) for row in lists]
    raise TopicsmithError(
        "Give the topics as one list of words for each, or as the table from model.topics()."
    )


@fork_safe
def diversity(topics: Topics) -> float:
    """Distinct words over all words listed: 1 if no two topics share any."""
    words = [word for row in word_lists(topics) for word in row]
    return len(set(words)) / max(len(words), 1)


@fork_safe
def stability(topics: Topics, others: Iterable[Topics]) -> NDArray[np.float64]:
    """How well each topic recurs in other fits, such as those from other seeds: 0 to 1.

    Topics are paired one to one with each other fit's, for the largest total Jaccard similarity of
    their words. A topic's score is its mean similarity to its partners; having none counts as 0.
    """
    from scipy.optimize import linear_sum_assignment

    own = [set(row) for row in word_lists(topics)]
    fits = [[set(row) for row in word_lists(other)] for other in others]
    if not fits:
        raise TopicsmithError("Stability needs the topics of at least one other fit.")
    total = np.zeros(len(own))
    for fit in fits:
        jaccard = np.array([[len(a & b) / max(len(a | b), 1) for b in fit] for a in own])
        rows, partners = linear_sum_assignment(jaccard, maximize=True)
        total[rows] += jaccard[rows, partners]
    return total / len(fits)


@fork_safe
def word_intrusion(topics: Topics, n_words: int = 5, random_state: int | None = 0) -> pl.DataFrame:
    """A question for each topic: its first `n_words` words, shuffled with one `intruder`.

    The intruder is among the first `n_words` of another topic, and nowhere in this one's list. So
    long lists, such as `model.topics(100)`, make fairer questions.
    """
    lists, n_words = word_lists(topics), whole_number("n_words", n_words, 2)
    seed = None if random_state is None else whole_number("random_state", random_state, 0)
    rng = np.random.default_rng(seed)
    prominent = {word for row in lists for word in row[:n_words]}
    questions: list[tuple[int, list[str] | None, str | None]] = []
    for topic, row in enumerate(lists):
        strangers = sorted(prominent.difference(row))
        if len(row) < n_words or not strangers:
            questions.append((topic, None, None))
            continue
        words = [*row[:n_words], strangers[rng.integers(len(strangers))]]
        questions.append((topic, [words[i] for i in rng.permutation(len(words))], words[-1]))
    if skipped := [topic for topic, shown, _ in questions if shown is None]:
        note(f"These topics have too few words, or no possible intruder: {listing(skipped)}.")
    schema = {"topic": pl.Int64(), "words": pl.List(pl.String), "intruder": pl.String()}
    return pl.DataFrame(questions, schema, orient="row")
