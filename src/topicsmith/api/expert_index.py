"""The search index that an author model builds when fitted, and keeps in its file."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Self

from topicsmith import experts
from topicsmith.api.base import Arrays, Header
from topicsmith.api.branches import topic_labels
from topicsmith.api.results import sizes_and_words
from topicsmith.api.script_scoring import ScriptScoring
from topicsmith.corpus.corpus import Corpus
from topicsmith.engine.expected import USE
from topicsmith.engine.fitted import Fitted, LeftOut
from topicsmith.errors import TopicsmithError
from topicsmith.report.page import View
from topicsmith.script.authors import author_column
from topicsmith.script.network import Draw, Kind, Loop

_TOPIC_WORDS = 5  # that stand for a topic in evidence


class ExpertIndex(ScriptScoring):
    """Indexes the training documents, if the script has authors."""

    _index: experts.index.Index | None

    def _index_experts(self, corpus: Corpus, extend: bool = False) -> Self:
        """Index the documents of a fit, or with `extend` add these after them."""
        column = author_column(self._fit.encoding.network)
        is_partial = isinstance(self._fit.training, LeftOut) or (extend and self._index is None)
        if column is None or is_partial:
            self._index = None
        else:
            self._index = experts.index.Index.of(
                corpus, column, self.tokenizer_, self._index if extend else None
            )
        return self

    @cached_property
    def _community(self) -> experts.community.Community:
        fit = self._fit
        if (column := author_column(fit.encoding.network)) is None:
            raise TopicsmithError(
                f"This {type(self).__name__} has no authors. Fit an author model, such as "
                "AuthorTopic (--model author-topic) or ExpertTagTopic (--model expert-tag-topic)."
            )
        if isinstance(fit.training, LeftOut):
            raise TopicsmithError(
                "This model's documents were too many to bring from the cluster, so it has no "
                "index to search. Fit it to a corpus from topicsmith.read, or on one machine."
            )
        if self._index is None:
            raise TopicsmithError(
                "This model was saved by an earlier topicsmith, without its documents' authors and "
                "words. Fit it again to search it."
            )
        return experts.community.Community(
            self._index,
            fit.fold_in.shares(fit.training.expected[USE]),
            experts.community.Learnt(self.vocabulary_, self.topic_word_.T),
            _learnt_tags(fit),
            _learnt_authors(fit, column),
        )

    @cached_property
    def _asking(self) -> experts.asking.Asking:
        return experts.asking.Asking(self._community, self.tokenizer_)

    @cached_property
    def _neighbours(self) -> experts.nearest.Neighbours:
        return experts.nearest.Neighbours(self._community)

    @cached_property
    def _topic_words(self) -> list[list[str]]:
        return sizes_and_words(self._fit, _TOPIC_WORDS, 0.6)[1]

    def _evidence(self) -> experts.evidence.Evidence:
        made: experts.evidence.Evidence | None = vars(self).get("_made_evidence")
        if made is None or made.topic_names != self._names:
            made = self._made_evidence = experts.evidence.Evidence(
                self._community, self._topic_words, self._names
            )
        return made

    def _views(self, of_topics: View, with_texts: bool) -> list[View]:
        from topicsmith.report.community import community_view

        if not (self._index and self._index.authors.names):
            return [of_topics]
        labels, stem = topic_labels(self.topics(3, relevance=0.6)), self.tokenizer_.stem
        people = community_view(self._community, self._neighbours, labels, with_texts, stem)
        return [of_topics, people]

    def _adopt(self, learnt: Any) -> Self:
        self._index = getattr(self, "_index", None)  # kept for `_index_experts` to extend
        for made in ("_community", "_asking", "_neighbours", "_topic_words", "_made_evidence"):
            vars(self).pop(made, None)
        return super()._adopt(learnt)

    def _without_documents(self, with_overview: bool) -> Self:
        bare = super()._without_documents(with_overview)
        bare._index = None
        return bare

    def _pack(self) -> tuple[Header, Arrays]:
        header, arrays = super()._pack()
        if self._index is None:
            return header, arrays
        names, counts = self._index.pack()
        return header | {"search": names}, arrays | counts

    def _unpack(self, header: Header, arrays: Arrays) -> Self:
        super()._unpack(header, arrays)
        self._index = (
            experts.index.Index.unpack(header["search"], arrays) if "search" in header else None
        )
        if self._index and len(self._index) != self._fit.training.expected[USE].shape[0]:
            raise ValueError("the search index is of other documents")
        return self


def _chooser(loop: Loop) -> Draw | None:
    """The draw that alone picks the component from which the loop emits."""
    return next(
        (d for d in loop.draws if (d.output,) == loop.emission.inputs and not d.guard), None
    )


def _learnt_authors(fit: Fitted, column: str) -> experts.community.Learnt | None:
    """Each author's topics, if one node gives just those."""
    network = fit.encoding.network
    draw = _chooser(network.text_loop)
    if draw is None or draw.node.local or len(draw.inputs) != 1:
        return None
    picker = network.variables[draw.inputs[0]]
    if picker.kind is not Kind.ENTRY or picker.column != column:
        return None
    return experts.community.Learnt(fit.encoding.entries[column], fit.parameters[draw.node.name])


def _learnt_tags(fit: Fitted) -> experts.community.Learnt | None:
    """Each topic's tags, if the node that picks the topics of words also picks those of tags."""
    network = fit.encoding.network
    for_words = _chooser(network.text_loop)
    for loop in network.loops:
        draw = _chooser(loop) if loop.column.casefold() == "tags" else None
        if draw and for_words and draw.node == for_words.node:
            node = loop.emission.node.name
            return experts.community.Learnt(fit.encoding.words[node], fit.parameters[node].T)
    return None
