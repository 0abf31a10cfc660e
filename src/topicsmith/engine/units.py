"""What a loop runs over, made from a column: pairs of tokens, segments, or numbers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.numbers import as_numbers, filled_text, refuse_stray_text
from topicsmith.corpus.times import local_times
from topicsmith.corpus.tokens import MAX_TOKENS, Offsets, Tokens, offsets, ranges
from topicsmith.deferred import pl
from topicsmith.errors import DataError
from topicsmith.script.network import Loop, Unit
from topicsmith.script.shapes import MAX_SEGMENTS

_SECONDS_PER_YEAR = 365.2425 * 86_400
_LIKE_A_DATE = r"\d{4}|\w[ ./-]\w+[ ./-]+\d\d"


def as_units(loop: Loop, tokens: Tokens) -> dict[str, Tokens]:
    """The values of each of the loop's given variables, from its column's tokens."""
    if loop.unit is Unit.PAIRS:
        first, second = (draw.output for draw in loop.emissions)
        return dict(zip((first, second), _pairs(tokens, loop.reach), strict=True))
    if loop.unit is Unit.SEGMENTS:
        length = np.maximum(loop.reach, -(-tokens.lengths // MAX_SEGMENTS))
        segments = _positions(tokens) // np.repeat(length, tokens.lengths)
        return {
            loop.name: tokens,
            loop.given[0].name: Tokens(segments.astype(np.int32), tokens.starts),
        }
    return {loop.name: tokens}


def _positions(tokens: Tokens) -> Offsets:
    return ranges(np.zeros(len(tokens), dtype=np.int64), tokens.lengths)


def _pairs(tokens: Tokens, reach: int) -> tuple[Tokens, Tokens]:
    """Each token with each of the next `reach`; a document's only token is paired with itself."""
    lengths = np.repeat(tokens.lengths, tokens.lengths)
    alone = lengths == 1
    n_partners = np.minimum(reach, lengths - 1 - _positions(tokens)) + alone
    if 2 * n_partners.sum() > MAX_TOKENS:
        raise DataError(f"These documents have {n_partners.sum():,} word pairs: too many.")
    starts = offsets(n_partners)[tokens.starts]
    partners = ranges(np.arange(len(lengths)) + ~alone, n_partners)
    return Tokens(np.repeat(tokens.ids, n_partners), starts), Tokens(tokens.ids[partners], starts)


def points(corpus: Corpus, columns: Sequence[str]) -> tuple[Tokens, NDArray[np.float64]]:
    """One token for each document that has all the numbers, and the point that each stands for."""
    values = np.column_stack([numbers(corpus, column) for column in columns])
    complete = np.asarray(np.isfinite(values).all(axis=1))
    return Tokens(np.arange(complete.sum(), dtype=np.int32), offsets(complete)), values[complete]


def numbers(corpus: Corpus, column: str) -> NDArray[np.float64]:
    """A column as numbers, with NaN where it is blank or missing. Times become years."""
    series = corpus.find_column(column)
    if series is None:
        return np.full(len(corpus), np.nan)
    values = as_numbers(series := series.alias(column))
    if values is None:
        if not _mostly_dates(series):
            refuse_stray_text(series)
            raise DataError(
                f"The column `{column}` must hold numbers, or times such as 2024-03-31 18:00."
            )
        times = local_times(series, "UTC", corpus.date_order)
        values = times.dt.epoch("s") / _SECONDS_PER_YEAR + 1970
    return values.fill_null(np.nan).to_numpy()


def _mostly_dates(series: pl.Series) -> bool:
    text = filled_text(series)
    return 2 * int(text.str.contains(_LIKE_A_DATE).sum()) > text.count()
