"""The passage of a document that best shows some words, with those words marked."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

import numpy as np

from topicsmith.corpus.segmenting import UNSPACED, spaced
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.tokens import offsets
from topicsmith.deferred import pl
from topicsmith.report.charts import clipped

# Plain and marked text in turn, starting with plain.
Excerpt = list[str]

_LENGTH, _SEARCHED, _LONGEST_PIECE = 360, 5_000, 100  # characters
_JOINED = "\u2060"  # ends a piece that no space follows; the tokeniser ignores it
_PUNCTUATION = re.escape("\"'“”‘’„«»()[]{}<>.,;:!?*…`")
_PARTS = re.compile(rf"([{_PUNCTUATION}]*)(.+?)([{_PUNCTUATION}]*)")


def excerpts(
    texts: Sequence[str | None], words: Sequence[Collection[str]], tokenizer: Tokenizer
) -> list[Excerpt]:
    """One for each text and its words. The tokeniser decides what counts as a word's use."""
    split = [_pieces((text or "")[:_SEARCHED], tokenizer.segment) for text in texts]
    distinct = list({piece: None for pieces in split for piece in pieces})
    if not distinct:
        return [[""] for _ in texts]
    tokens = tokenizer(pl.Series(distinct, dtype=pl.String))
    spelt, starts = tokens.vocabulary.gather(tokens.ids).to_list(), tokens.starts.tolist()
    read_as = {piece: spelt[starts[n] : starts[n + 1]] for n, piece in enumerate(distinct)}
    found = []
    for text, pieces, own in zip(texts, split, words, strict=True):
        wanted = {*own, *(part for word in own for part in word.split("_") if tokenizer.phrases)}
        hits = [not wanted.isdisjoint(read_as[piece]) for piece in pieces]
        found.append(_excerpt(pieces, hits, goes_on=len(text or "") > _SEARCHED))
    return found


def _pieces(text: str, segment: bool) -> list[str]:
    pieces = text.split()
    if segment and (unspaced := pl.Series(pieces, dtype=pl.String).str.contains(UNSPACED)).any():
        divided = iter(spaced(pl.Series(pieces).filter(unspaced)))
        pieces = " ".join(
            f"{_JOINED} ".join(next(divided).split()) if is_unspaced else piece
            for piece, is_unspaced in zip(pieces, unspaced, strict=True)
        ).split()
    return [clipped(piece, _LONGEST_PIECE) for piece in pieces]


def _best_passage(pieces: list[str], hits: list[bool]) -> tuple[int, int]:
    lengths = [len(piece) + 1 for piece in pieces]
    if sum(lengths) <= _LENGTH:
        return 0, len(pieces)
    starts = offsets(np.array(lengths))
    ends = np.searchsorted(starts, starts[:-1] + _LENGTH, "right") - 1
    before = offsets(np.array(hits))
    opens = np.array([True, *(piece[-1] in ".!?" for piece in pieces[:-1])])
    # A passage that opens a sentence reads better, and is worth a few marked words.
    first = int(np.argmax((before[ends] - before[:-1]) * (1 + 0.5 * opens)))
    return first, int(ends[first])


def _excerpt(pieces: list[str], hits: list[bool], goes_on: bool) -> Excerpt:
    if not pieces:
        return [""]
    first, last = _best_passage(pieces, hits)
    parts = ["… " if first else ""]
    for piece, hit in zip(pieces[first:last], hits[first:last], strict=True):
        piece, gap = piece.removesuffix(_JOINED), "" if piece.endswith(_JOINED) else " "
        if hit and (match := _PARTS.fullmatch(piece)):
            parts[-1] += match[1]
            parts += [match[2], match[3] + gap]
        else:
            parts[-1] += piece + gap
    parts[-1] = parts[-1] + "…" if goes_on or last < len(pieces) else parts[-1].rstrip()
    return parts
