"""Gathering what the view of a model's topics shows."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from topicsmith.api.latent import LatentTree
from topicsmith.api.scripted import ScriptedModel
from topicsmith.api.topical import TopicModel
from topicsmith.api.views import Floats, HasTopics
from topicsmith.api.zoo import HierarchicalPachinko, Pachinko
from topicsmith.aside import aside
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.stored import INPUT_ROW
from topicsmith.errors import TopicsmithError
from topicsmith.explanation.diagram import diagram
from topicsmith.notes import note, quiet
from topicsmith.report.charts import clipped, rounded
from topicsmith.report.excerpts import excerpts
from topicsmith.report.page import counted
from topicsmith.report.topics import RELEVANCES, Branch, Topic, Topics

MOST_DOCUMENTS, MOST_TOPICS = 50_000, 1_000

_N_WORDS, _N_TYPICAL = 15, 5
_MOST_CORRELATED = 5_000  # documents
_MOST_BRANCHES, _MOST_CHILDREN, _LEAST_CHILD = 5_000, 12, 0.02


def gather_topics(
    model: HasTopics, documents: Any, with_excerpts: bool, by: str | None, **timing: Any
) -> Topics:
    """`timing` is the further arguments of `shares_by`."""
    n_topics, topics = model._count_topics(), _largest_topics(model)
    numbers = [topic.number for topic in topics]
    facts = [type(model).__name__, counted(n_topics, "topic")]
    shown = Topics(topics, [*facts, counted(len(model.vocabulary_), "word")], [])
    if len(topics) < n_topics:
        shown.remarks.append(f"These are the largest {len(topics):,} of {n_topics:,} topics.")
    if isinstance(model, TopicModel):
        _add_uses(model, topics)
        shown.likeness = aside(model.topic_word_.size, _likeness, model.topic_word_, numbers)
    if isinstance(model, ScriptedModel):
        shown.trace, shown.diagram = model.trace_, diagram(model._fit.encoding.network)
    if isinstance(model, Pachinko):
        shown.hierarchy = _super_topics(model)
        shown.hierarchy_key = "Each percentage is a share of the words that reach the line above."
    elif isinstance(model, LatentTree):
        shown.hierarchy = _latent_tree(model, shown.remarks)
        shown.hierarchy_key = "Each percentage is a share of all documents."
    if documents is None:
        if by or any(timing.values()):
            raise TopicsmithError("Shares by a column or over time need the documents.")
        return shown

    corpus, rows = _sample(model._new_corpus(documents), shown)
    _add_shares(model, corpus, shown, by, timing)
    with quiet():
        coherence = model.coherence(corpus)["coherence"]
        if with_excerpts:
            _add_documents(model, corpus, rows, topics)
    for topic in topics:
        topic.coherence = coherence[topic.number]
    if shown.likeness is None:
        some = corpus[:: len(corpus) // _MOST_CORRELATED + 1]
        shown.likeness = _correlations(model.transform(some)[:, numbers])
    return shown


def _largest_topics(model: HasTopics) -> list[Topic]:
    relevances = RELEVANCES if isinstance(model, TopicModel) else RELEVANCES[-1:]
    tables = [model.topics(_N_WORDS, relevance=relevance) for relevance in relevances]
    rankings, names = [table["words"].to_list() for table in tables], model.topic_names_
    largest = tables[-1].sort(-pl.col("size"), "topic").head(MOST_TOPICS)
    return [
        Topic(number, names[number], size, [words[number] for words in rankings])
        for number, size in largest.select("topic", "size").rows()
    ]


def _likeness(topic_word: Any, numbers: Any) -> Any:
    """Bhattacharyya's coefficient, for each two of these topics."""
    roots = np.sqrt(topic_word[numbers], dtype=np.float32)
    return roots @ roots.T


def _add_uses(model: TopicModel, topics: list[Topic]) -> None:
    columns = model._word_numbers
    chances = model.topic_word_
    overall = model.topics(1)["size"].to_numpy() @ chances
    for topic in topics:
        for word in topic.words:
            own = topic.size * chances[topic.number, columns[word]]
            topic.uses[word] = rounded([own, overall[columns[word]]])


def _sample(corpus: Corpus, shown: Topics) -> tuple[Corpus, list[int]]:
    """The documents to use, and their rows."""
    shown.facts.insert(2, counted(len(corpus), "document"))
    numbers = np.asarray(corpus.columns.get(INPUT_ROW, np.arange(len(corpus))))
    if len(corpus) <= MOST_DOCUMENTS:
        return corpus, numbers.tolist()
    shown.remarks.append(
        f"Coherence, typical documents and shares come from a random sample of {MOST_DOCUMENTS:,} "
        f"of the {len(corpus):,} documents."
    )
    rows = np.sort(np.random.default_rng(0).choice(len(corpus), MOST_DOCUMENTS, replace=False))
    return corpus[rows], numbers[rows].tolist()


def _add_shares(
    model: HasTopics, corpus: Corpus, shown: Topics, by: str | None, timing: dict[str, Any]
) -> None:
    asked = bool(by) or any(timing.values())
    if not asked and "time" not in corpus.columns:
        return
    try:
        shown.shares = model.shares_by(corpus, by or "time", **timing)
    except TopicsmithError as error:
        if asked:
            raise
        note(f"The page has no shares over time. {error}")
    else:
        shown.grouped_by = "over time" if "period" in shown.shares.columns else f"by {by}"


def _add_documents(model: HasTopics, corpus: Corpus, rows: list[int], topics: list[Topic]) -> None:
    by_number = {topic.number: topic for topic in topics}
    table = model.typical_documents(corpus, _N_TYPICAL).filter(pl.col("topic").is_in(by_number))
    # The words at relevances from 0.6 up: lower ones are too rare to say much.
    words = [{w for own in by_number[n].rankings[-3:] for w in own} for n in table["topic"]]
    passages = excerpts(table["text"].to_list(), words, corpus.tokenizer)
    for found, passage in zip(table.to_dicts(), passages, strict=True):
        by_number[found["topic"]].documents.append(
            {
                "row": rows[found["row"]],
                "share": round(found["share"], 2),
                "title": clipped(str(found.get("title") or ""), 160),
                "excerpt": passage,
            }
        )


def _correlations(shares: Floats) -> Floats:
    centred = shares - shares.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0).clip(1e-12)
    return np.asarray(centred.T @ centred)


def topic_labels(table: pl.DataFrame) -> list[str]:
    return [
        clipped(f"{row['topic']} · {row.get('name') or ' '.join(row['words'])}", 100)
        for row in table.to_dicts()
    ]


def _super_topics(model: Pachinko) -> list[Branch]:
    """Each super-topic, over the topics that take most of its tokens."""
    labels, fit = topic_labels(model.topics(5)), model._fit
    overview = fit.training.overview
    totals = {n: sparse.csr_array(overview.weights[None] @ t) for n, t in overview.expected.items()}
    paths = fit.fold_in.local_counts(fit.encoding.network.nodes["thetas"], totals)[0]
    emit = isinstance(model, HierarchicalPachinko)  # then the root and super-topics are topics too
    stops = int(isinstance(model, HierarchicalPachinko) and model.variant == 2)
    first = len(labels) - paths.shape[1] + stops
    branches = []
    for upper, tokens in enumerate(paths[stops:]):
        shares = tokens[stops:] / max(tokens.sum(), 1e-12)
        best = np.argsort(-shares, kind="stable")[:_MOST_CHILDREN].tolist()
        children = [
            Branch(labels[first + n], shares[n], first + n)
            for n in best
            if shares[n] >= _LEAST_CHILD or n == best[0]
        ]
        label, topic = (labels[1 + upper], 1 + upper) if emit else (f"Super-topic {upper}", None)
        branches.append(Branch(label, tokens.sum() / max(paths.sum(), 1e-12), topic, children))
    branches.sort(key=lambda branch: -branch.share)
    return [Branch(labels[0], 1.0, 0, branches)] if emit else branches


def _latent_tree(model: LatentTree, remarks: list[str]) -> list[Branch]:
    table = model.hierarchy(5)
    if len(table) > _MOST_BRANCHES:
        remarks.append(
            f"The hierarchy has the highest {_MOST_BRANCHES:,} of {len(table):,} topics."
        )
        table = table.sort("level", descending=True, maintain_order=True).head(_MOST_BRANCHES)
    rows = table.select("topic", "size", "parent").rows()
    branches = {
        n: Branch(s, size, n) for (n, size, _), s in zip(rows, topic_labels(table), strict=True)
    }
    tops: list[Branch] = []
    for number, _, parent in rows:
        (tops if parent is None else branches[parent].children).append(branches[number])
    return sorted(tops, key=lambda branch: -branch.share)
