"""Coherence and clustering scores, against their definitions written out slowly."""

from itertools import combinations
from math import log

import numpy as np
import polars as pl
import pytest

import topicsmith as ts
from topicsmith import metrics

WORDS = [f"w{n}" for n in range(30)]
TOPICS = [WORDS[:6], WORDS[20:3:-3], ["w29", "w0"]]


def documents(repeats=True):
    rng = np.random.default_rng(0)
    weights = 1 / np.arange(1, 31)
    return [
        rng.choice(WORDS, length, repeats, weights / weights.sum()).tolist()
        for length in [0, 1, *rng.integers(25, size=60), 0]
    ]


def slow_coherence(topic, docs, measure, window, smoothing):
    windows = [
        set(doc[start:][:window])
        for doc in docs
        for start in range(max(len(doc) - window + 1, 1) if window else 1)
    ]

    def p(*words):
        return sum(held.issuperset(words) for held in windows) / len(windows)

    scores = []
    for a, b in combinations(topic, 2):
        both = p(a, b) + (smoothing / len(windows) if smoothing else 1e-12)
        npmi = log(both / p(a) / p(b)) / -log(both)
        scores.append(npmi if measure == "npmi" else log(both / p(a)))
    return np.mean(scores)


@pytest.mark.parametrize("measure", ["npmi", "umass"])
@pytest.mark.parametrize(("window", "smoothing"), [(None, None), (None, 1), (2, None), (7, None)])
def test_coherence_follows_its_definition(measure, window, smoothing):
    docs = documents()
    found = metrics.coherence(TOPICS, docs, measure, window=window, smoothing=smoothing)
    assert found == pytest.approx(
        [slow_coherence(topic, docs, measure, window, smoothing) for topic in TOPICS]
    )


@pytest.mark.parametrize(
    ("theirs", "measure", "window"),
    [("u_mass", "umass", None), ("c_npmi", "npmi", 5), ("c_npmi", "npmi", None)],
)
def test_coherence_agrees_with_gensim(theirs, measure, window):
    gensim = pytest.importorskip("gensim")
    # gensim's sliding window forgets a word when one of two copies leaves it.
    docs = documents(repeats=window is None)
    peer = gensim.models.CoherenceModel(
        topics=TOPICS[:2],
        texts=docs,
        dictionary=gensim.corpora.Dictionary(docs),
        coherence=theirs,
        window_size=window or 1000,
        processes=1,
    )
    found = metrics.coherence(TOPICS[:2], docs, measure, window=window)
    assert found == pytest.approx(peer.get_coherence_per_topic())


def test_coherence_is_defined_for_absent_words_and_names_them(capsys):
    docs = [["tea", "cup"], ["tea", "cup", "pot"]]
    topics = [["tea", "cup"], ["zzz", "tea"], ["tea"], [], ["qqq", "zzz"]]
    assert metrics.coherence(topics, docs).tolist() == [1, -1, -1, -1, -1]
    assert "zzz, qqq" in capsys.readouterr().err
    assert metrics.coherence(topics, docs, "umass") == pytest.approx(
        [0] + [log(1e-12)] * 4, abs=1e-9
    )
    assert metrics.coherence([["qqq", "zzz"]], docs, window=2).tolist() == [-1]
    assert metrics.coherence([[]], docs).tolist() == [-1]


def test_coherence_sees_words_that_pruning_dropped():
    texts = ["tea cup", "tea pot", "red pie"]
    pruned = ts.Corpus.from_texts(texts, min_df=2)
    assert metrics.coherence([["red", "pie"]], pruned) == pytest.approx([1])


def test_diversity_and_stability():
    first = [["a", "b", "c"], ["a", "b", "d"], ["x", "y", "z"]]
    assert metrics.diversity(pl.DataFrame({"words": first})) == 7 / 9
    assert metrics.stability(first, [first[::-1]]).tolist() == [1, 1, 1]
    # One partner cannot serve two topics.
    other = [["x", "y", "q"], ["c", "b", "a"]]
    assert metrics.stability(first, [other, first]).tolist() == [1, 0.5, 0.75]


def test_an_intruder_is_prominent_elsewhere_and_unknown_to_the_topic(capsys):
    topics = [list("abcde"), list("defgh"), list("xy")]
    places = set()
    for seed in range(20):
        questions = metrics.word_intrusion(topics, 3, seed)
        for topic, allowed in enumerate(["fxy", "abcxy"]):
            _, words, intruder = questions.row(topic)
            assert intruder in allowed
            assert sorted(words) == sorted([*topics[topic][:3], intruder])
            places.add(words.index(intruder))
    assert places == {0, 1, 2, 3}
    assert questions.row(2) == (2, None, None)
    assert "no possible intruder: 2" in capsys.readouterr().err


@pytest.mark.parametrize("background", [None, -1])
def test_clustering_scores_follow_their_definitions(background):
    rng = np.random.default_rng(1)
    true = rng.integers(-1, 4, 200)
    found = np.where(rng.random(200) < 0.5, true, rng.integers(-1, 6, 200))

    def groups(values):
        return [set(np.flatnonzero(values == v)) for v in set(values) - {background}]

    def best(own, others, score):
        total = sum(len(a) * max(score(a, b) for b in others) for a in own)
        return total / sum(map(len, own))

    def cubed(own, other):
        shares = [
            (other[own == own[i]] == other[i]).mean() * (other[i] != background)
            for i in range(200)
            if own[i] != background
        ]
        return np.mean(shares)

    classes, clusters = groups(true), groups(found)
    purity = best(clusters, classes, lambda a, b: len(a & b) / len(a))
    inverse = best(classes, clusters, lambda a, b: len(a & b) / len(a))
    f = best(classes, clusters, lambda a, b: 2 * len(a & b) / (len(a) + len(b)))
    precision, recall = cubed(found, true), cubed(true, found)
    given = [None if label == -1 else f"class {label}" for label in true], found
    assert metrics.purity(*given, background=background) == pytest.approx(purity)
    assert metrics.inverse_purity(*given, background=background) == pytest.approx(inverse)
    assert metrics.f_measure(*given, background=background) == pytest.approx(
        2 / (1 / purity + 1 / inverse) if background else f
    )
    assert metrics.bcubed(*given, background=background) == pytest.approx(
        (precision, recall, 2 / (1 / precision + 1 / recall))
    )


def test_finding_only_background_scores_nothing():
    given = ["a", None, None], [-1, -1, -1]
    assert metrics.f_measure(*given, background=-1) == 0
    assert metrics.bcubed(*given, background=-1) == (0, 0, 0)


def test_nmi_agrees_with_scikit_learn():
    from sklearn.metrics import normalized_mutual_info_score

    rng = np.random.default_rng(2)
    true = rng.integers(5, size=300)
    for pair in [
        (true, (true + rng.integers(2, size=300)) % 7),
        (true, true * 0),
        ([1, 1], [0, 0]),
    ]:
        assert metrics.nmi(*pair) == pytest.approx(normalized_mutual_info_score(*pair))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.coherence(["tea", "cup"], [["tea"]]), "one list of words"),
        (lambda: metrics.coherence(np.eye(2), [["tea"]]), "one list of words"),
        (lambda: metrics.coherence(TOPICS, [["tea"]], "c_v"), "npmi"),
        (lambda: metrics.coherence(TOPICS, [["tea"]], window=1), "2 or more"),
        (lambda: metrics.coherence(TOPICS, [["tea"]], smoothing=0), "above 0"),
        (lambda: metrics.coherence(TOPICS, [""]), "have none"),
        (lambda: metrics.stability(TOPICS, []), "one other fit"),
        (lambda: metrics.stability(TOPICS, TOPICS), "one list of words"),
        (lambda: metrics.nmi([1, 2], [1]), "2 labels and 1 clusters"),
        (lambda: metrics.purity([], []), "0 labels"),
        (lambda: metrics.purity([1, 2], np.eye(2)), "one number or name"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ts.TopicsmithError, match=message):
        call()
