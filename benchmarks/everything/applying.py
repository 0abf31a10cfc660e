"""Rows for reading, and for what is done with a fitted topic model."""

from collections.abc import Iterator
from copy import copy, deepcopy
from functools import partial
from itertools import cycle

import numpy as np
import polars as pl

import topicsmith as ts
from benchmarks import left_to_right
from benchmarks.everything import peers
from benchmarks.everything.inputs import SYNTHETIC, Texts, peer_script
from benchmarks.everything.rows import Entry, Folders, Race, Row, command
from benchmarks.quality import perplexity

_LARGE_FILE_TOKENS = 10_000_000  # about 100 MB
_SCORED_TOKENS = 20_000


def rows(folders: Folders) -> Iterator[Row]:
    long, short = ("airline-tweets", "synthetic"), ("airline-tweets", "crisis-tweets")
    for feature, through, prepare, names in [
        ("read", "Python", _read, long),
        ("transform lda", "Python", _transform, long),
        ("label lda", "Python", _label, long),
        ("label lda", "command", _label_command, long),
        ("label mixture", "Python", _label_mixture, short),
        ("label mixture", "command", _label_mixture_command, short),
        ("label one document", "Python", _label_one, ("airline-tweets", "20-newsgroups")),
        ("score", "Python", _score, ("airline-tweets", "german-news")),
        ("score", "command", _score_command, ("airline-tweets", "german-news")),
        ("report", "Python", _report, long),
        ("report", "command", _report_command, long),
        ("save, inferring the documents' topics", "Python", partial(_save, is_first=True), long),
        ("save", "Python", partial(_save, is_first=False), long),
        ("load", "Python", _load, long),
        ("load and print topics", "command", _topics_command, long),
        ("update", "Python", _update, long),
        ("update", "command", _update_command, long),
    ]:
        for name in names:
            yield Row(feature, through, name, partial(prepare, Texts(folders, name)))


def _read(texts: Texts) -> Race:
    path = texts.folders.data / "airline-tweets.csv.gz"
    ours = Entry("topicsmith", lambda: ts.read(path).tokens, warm_up=partial(ts.read, path))
    peers.read_counts(path)  # imports
    if texts.name == "synthetic":
        path = texts.csv("whole", SYNTHETIC.table(_LARGE_FILE_TOKENS, 1))
    return Race(ours, [Entry("Polars, CountVectorizer", partial(peers.read_counts, path))])


def _tools(texts: Texts) -> list:
    """The samplers make 100 sweeps over a new document, so on the large input they lag."""
    samplers = [] if texts.name == "synthetic" else [texts.tomotopy, texts.topica]
    return [*samplers, texts.scikit_learn]


def _fit_of(topic_word, vocabulary, documents: list[list[str]], shares: np.ndarray) -> float:
    """The perplexity of some documents, given the shares that a tool found for them."""
    numbers = {word: number for number, word in enumerate(vocabulary)}
    topic_word = topic_word / topic_word.sum(axis=1, keepdims=True)
    chances = [
        own @ topic_word[:, [numbers[word] for word in document if word in numbers]]
        for own, document in zip(shares[:1000], documents, strict=False)
    ]
    return float(np.exp(-np.log(np.concatenate(chances)).mean()))


def _transform(texts: Texts) -> Race:
    corpus, model = texts.tokenized(texts.new["text"]), texts.lda
    documents = corpus.token_lists()

    def entry(name: str, work, topics) -> Entry:
        return Entry(name, work, partial(_fit_of, *topics, documents))

    topics = model.topic_word_, model.vocabulary_
    return Race(
        entry("topicsmith", partial(model.transform, corpus), topics),
        [entry(t.name, partial(t.transform, documents), t.topics()) for t in _tools(texts)],
        "perplexity of these texts",
    )


def _labelled_by(tool, texts: list[str]) -> np.ndarray:
    return tool.transform(peers.tokenized(texts)).argmax(axis=1)


def _labelling(model, tools: list, texts: Texts) -> Race:
    new = texts.new["text"].to_list()
    return Race(
        Entry("topicsmith", partial(model.label, new)),
        [Entry(tool.name, partial(_labelled_by, tool, new)) for tool in tools],
    )


def _labelling_command(model, tools: list, texts: Texts) -> Race:
    data, out = texts.csv("new", texts.new), texts.path("out.csv")
    return Race(
        Entry("topicsmith", command("label", texts.saved(model), data, "--out", out)),
        [
            Entry(t.name, peer_script("label", type(t).__name__, texts.saved(t), data, out))
            for t in tools
        ],
    )


def _label(texts: Texts) -> Race:
    return _labelling(texts.lda, _tools(texts), texts)


def _label_command(texts: Texts) -> Race:
    return _labelling_command(texts.lda, _tools(texts), texts)


def _naive_bayes(model: ts.MixtureOfUnigrams) -> list:
    return [peers.Mixture(model.topic_word_, model.vocabulary_, model.parameters_["pi"][0])]


def _label_mixture(texts: Texts) -> Race:
    return _labelling(texts.mixture, _naive_bayes(texts.mixture), texts)


def _label_mixture_command(texts: Texts) -> Race:
    return _labelling_command(texts.mixture, _naive_bayes(texts.mixture), texts)


def _label_one(texts: Texts) -> Race:
    """Each run takes another text, so the figure is the median document's."""
    model = ts.load(texts.saved(texts.lda))

    def entry(name: str, label) -> Entry:
        new = cycle(texts.new["text"].to_list())
        return Entry(name, lambda: label([next(new)]))

    others = [entry(tool.name, partial(_labelled_by, tool)) for tool in _tools(texts)]
    return Race(entry("topicsmith", model.label), others, most_seconds=0.001)


def _scoring(texts: Texts) -> tuple[ts.LDA, peers.Topica, list[list[str]]]:
    """One Gibbs sample as both tools' model. Estimates err low, so less perplexity is better."""
    state = left_to_right.State.sampled([*filter(None, texts.corpus.token_lists())])
    known = set(state.vocabulary)
    new = texts.tokenized(texts.new["text"]).token_lists()
    documents = [*filter(None, ([word for word in words if word in known] for words in new))]
    n_documents = np.searchsorted(np.cumsum([*map(len, documents)]), _SCORED_TOKENS)
    model = state.ours().set_params(n_jobs=-1)
    return model, peers.Topica(state.as_topica()), documents[:n_documents]


def _per_token(documents: list[list[str]], log_likelihood: float) -> float:
    return float(np.exp(-log_likelihood / sum(map(len, documents))))


def _score(texts: Texts) -> Race:
    model, peer, documents = _scoring(texts)
    judge = partial(_per_token, documents)
    return Race(
        Entry("topicsmith", partial(model.score, documents), judge),
        [Entry("topica", lambda: peer.model.evaluate(documents)["log_likelihood"], judge)],
        "perplexity, overstated by error",
    )


def _score_command(texts: Texts) -> Race:
    model, peer, documents = _scoring(texts)
    data = texts.csv("scored", pl.DataFrame({"text": map(" ".join, documents)}))
    ours, theirs, out = map(texts.path, ("sample.topics", "sample.topica", "out.csv"))
    model.save(ours)
    peer.save(theirs)

    def judge(_printed: str) -> float:
        return _per_token(documents, pl.read_csv(out)["log_likelihood"].sum())

    return Race(
        Entry("topicsmith", command("score", ours, data, "--out", out), judge),
        [Entry("topica", peer_script("score", theirs, data, out), judge)],
        "perplexity, overstated by error",
    )


def _report(texts: Texts) -> Race:
    import pyLDAvis  # noqa: F401 (so that importing is not timed)

    model, new, out = texts.lda, texts.new["text"].to_list(), texts.path("page.html")

    def entry(tool) -> Entry:
        return Entry(
            f"{tool.name}, pyLDAvis", lambda: peers.write_page(tool, peers.tokenized(new), out)
        )

    ours = Entry("topicsmith", lambda: model.report(new).save(out))
    return Race(ours, [*map(entry, _tools(texts))])


def _report_command(texts: Texts) -> Race:
    import pyLDAvis  # noqa: F401 (so that its bytecode is written)

    data, out = texts.csv("new", texts.new.select("text")), texts.path("page.html")

    def entry(tool) -> Entry:
        work = peer_script("report", type(tool).__name__, texts.saved(tool), data, out)
        return Entry(f"{tool.name}, pyLDAvis", work)

    ours = Entry("topicsmith", command("report", texts.saved(texts.lda), data, "--out", out))
    return Race(ours, [*map(entry, _tools(texts))])


def _save(texts: Texts, is_first: bool) -> Race:
    """Against the tools whose files, like ours, hold the training documents' topics.

    Their fits leave those in memory. Ours are inferred when first needed, which may be by a save.
    """
    model, out = texts.lda, texts.path("out.model")

    def save_anew() -> None:
        for inferred in ("expected", "overview", "assignments") if is_first else ():
            vars(model._fit.training).pop(inferred, None)
        model.save(out)

    def size(_result: None) -> float:
        return out.stat().st_size / 1e6

    others = [Entry(t.name, partial(t.save, out), size) for t in (texts.tomotopy, texts.topica)]
    return Race(Entry("topicsmith", save_anew, size), others, "MB on disk")


def _load(texts: Texts) -> Race:
    return Race(
        Entry("topicsmith", partial(ts.load, texts.saved(texts.lda))),
        [Entry(t.name, partial(t.load, texts.saved(t))) for t in (texts.tomotopy, texts.topica)],
    )


def _topics_command(texts: Texts) -> Race:
    return Race(
        Entry("topicsmith", command("topics", texts.saved(texts.lda))),
        [
            Entry(tool.name, peer_script("topics", type(tool).__name__, texts.saved(tool)))
            for tool in (texts.tomotopy, texts.topica)
        ],
    )


def _update_judges(texts: Texts) -> tuple:
    """By the words that both know: scikit-learn's vocabulary cannot grow."""
    known = set(texts.lda.vocabulary_)
    held_out = [[word for word in words if word in known] for words in texts.held_out]
    return (
        lambda model: perplexity(model.topic_word_, model.vocabulary_, held_out),
        lambda peer: perplexity(*peer.topics(), held_out),
    )


def _update(texts: Texts) -> Race:
    model, peer, new = texts.lda, texts.scikit_learn, texts.new["text"].to_list()
    ours, theirs = _update_judges(texts)
    return Race(
        Entry(
            "topicsmith",
            lambda: copy(model).partial_fit(new),
            ours,
            warm_up=lambda: copy(model).partial_fit(new[:500]),
        ),
        [Entry(peer.name, lambda: deepcopy(peer).update(peers.tokenized(new)), theirs)],
        "held-out perplexity",
    )


def _update_command(texts: Texts) -> Race:
    peer, (ours, theirs) = texts.scikit_learn, _update_judges(texts)
    data, out = texts.csv("new", texts.new), texts.path("out.model")
    update = command("update", texts.saved(texts.lda), data, "--out", out)
    script = peer_script("update", texts.saved(peer), data, out)
    return Race(
        Entry("topicsmith", update, lambda _: ours(ts.load(out))),
        [Entry(peer.name, script, lambda _: theirs(peer.load(out)))],
        "held-out perplexity",
    )
