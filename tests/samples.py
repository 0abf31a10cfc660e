"""One small model of every kind. Run this file to save those that the current format lacks.

What it writes in `saved/` is never written again: every later release must open it.
"""

import json
from pathlib import Path
from unittest.mock import patch

import numpy as np

import topicsmith as ts
from topicsmith.api.catalogue import CATALOGUE
from topicsmith.storage.archive import FORMAT_VERSION

SAVED = Path(__file__).with_name("saved")
THEMES = {
    "fruit": "apple banana cherry grape lemon mango peach plum",
    "pets": "cat dog hamster kitten parrot puppy rabbit turtle",
    "space": "comet galaxy moon nebula orbit planet rocket star",
}
TEXTS = ["Apples? An apple, a plum.", "moon dog"]
SCRIPT = """
for word in text:
    doc   >> theta | alpha >> topic : n_topics
    topic >> phi   | beta  >> word
"""
KINDS = {name: (entry.class_name, entry.parameters) for name, entry in CATALOGUE.items()} | {
    "classes": ("SupervisedLDA", {"target": "class"}),
    "times": ("GaussianTopics", {"over": "time"}),
    "script": ("Model", {"script": SCRIPT, "sizes": {"n_topics": 3}}),
}
_SMALL = {"n_topics": 3, "n_super": 2, "n_local": 2, "n_sweeps": 40, "n_graphs": 2}


def with_columns(texts):
    """A corpus with every column that some model reads. Row n is on theme n % 3."""
    rows, names = range(len(texts)), list(THEMES)
    return ts.Corpus.from_texts(
        texts,
        authors=[[f"{names[n % 3]} group"] for n in rows],
        tags=[[names[n % 3]] for n in rows],
        cites=[[str(n % 3)] for n in rows],
        label=[n % 3 for n in rows],
        lat=[40 + n % 3 + n / 100 for n in rows],
        lon=[2 - n % 3 + n / 100 for n in rows],
        time=[2000 + n % 3 * 5 + n % 2 for n in rows],
    )


def unfitted(kind, **more):
    class_name, parameters = KINDS[kind]
    model = getattr(ts, class_name)(**parameters)
    known = model.get_params()
    return model.set_params(**{k: v for k, v in (_SMALL | more).items() if k in known})


def fitted(kind):
    themes = [words.split() for words in THEMES.values()]
    texts = [" ".join((themes[n % 3] * 2)[n % 8 :][:6]) for n in range(30)]
    gibbs = {} if kind == "latent-tree" else {"inference": "gibbs"}
    return unfitted(kind, **gibbs).fit(with_columns(texts))


def learnt_numbers(model):
    """Every prior and coefficient of a scripted model, by name."""
    nodes = model.coefficients_.items()
    named = {f"{node}/{name}": array for node, own in nodes for name, array in own.items()}
    return {name: np.ravel(array).tolist() for name, array in (named | model.priors_).items()}


def outputs(model, texts=TEXTS):
    found = {
        "class": type(model).__name__,
        "words": model.topics(3)["words"].to_list(),
        "name": model.topic_names_[0],
        "texts": texts,
        "shares": model.transform(texts).round(6).tolist(),
    }
    if is_scripted := hasattr(type(model), "priors_"):
        found["doc_topic"] = model.doc_topic_[:3].round(8).tolist()
        found["learnt"] = learnt_numbers(model)
        if "authors" in model.entries_:
            found["expert"] = model.experts("moon")["author"][0]
    if not is_scripted or type(model) in (ts.LDA, ts.PFA, ts.BPFA, ts.MixtureOfUnigrams):
        found["log_likelihood"] = model.score_samples(texts).round(4).tolist()
    return found


def save_fitted(kind, path):
    model = fitted(kind).name_topics({0: "first"})
    model.save(path)
    return outputs(model)


def save_given(kind, path):
    phi = [[0.5, 0.3, 0.1, 0.1], [0.1, 0.1, 0.5, 0.3]]
    model = ts.PFA.from_parameters(phi, [0.5, 1], [0.4, 0.6], ["apple", "plum", "moon", "dog"])
    model.save(path)
    expected = outputs(model, ["apple apple plum", "moon dog"])
    del expected["doc_topic"]  # it has no documents
    return expected


def save_segmented(kind, path):
    texts = ["東京の天気と気温", "野球の試合と選手"] * 10
    model = ts.LDA(2, n_sweeps=40, inference="gibbs").fit(texts)
    model.save(path)
    return outputs(model, ["明日の東京の天気", "選手が野球をする"])


def save_large(kind, path):
    with patch("topicsmith.engine.fitted.MOST_KEPT_TOKENS", 10):
        expected = save_fitted("lda", path)
    del expected["doc_topic"]
    return expected | {"n_left_out": 30}


# Files that differ in more than their kind of model.
OTHERS = {"given": save_given, "segmented": save_segmented, "large": save_large}

if __name__ == "__main__":
    for kind, save in (dict.fromkeys(KINDS, save_fitted) | OTHERS).items():
        if not (path := SAVED / f"v{FORMAT_VERSION}-{kind}.topics").exists():
            path.with_suffix(".json").write_text(json.dumps(save(kind, path)) + "\n")
            print(path.name)
