"""Numbers and @mentions: poor words for topics, but people search by a flight or an account."""

import re

import numpy as np
import polars as pl

from topicsmith.corpus.series import as_text
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.tokens import Tokens

# Found only to be passed over: links, entities, e-mail addresses that hold a number, and seven or
# more digits in a row, which may be a telephone or an account.
_PASSED_OVER = r"://\S*|www\.\S*|&#[0-9]+;|[0-9]+@|[0-9](?:[ ().-]{0,2}[0-9]){6,}"
_FOUND = rf"{_PASSED_OVER}|(?-u:\B)@\w+|(?-u:\b)[0-9]+(?-u:\b)"
# Years and lone digits name an edition or a part rather than a subject, and mislead.
_IS_KEPT = re.compile(r"@\w+|(?!(?:19|20)..$)[0-9]{2,6}").fullmatch

_FIND = re.compile(rf"(?=[:w&0-9@])(?:{_FOUND.replace('(?-u:', '(?a:')})").findall


def drops_marks(rules: Tokenizer) -> bool:
    return not (rules.pretokenized or rules.keep_trivial)


def find_marks(texts: pl.Series) -> pl.Series:
    """A list for each text. `kept_marks` takes it from there."""
    return as_text(texts).str.extract_all(_FOUND)


def kept_marks(found: pl.Series) -> Tokens:
    """The vocabulary may repeat a mention; a `Table` adds those up."""
    tokens = Tokens.from_lists(found)
    tokens = tokens.keep(np.array([*map(_IS_KEPT, tokens.vocabulary.to_list())], np.bool_))
    return Tokens(tokens.ids, tokens.starts, tokens.vocabulary.str.to_lowercase())


def marks_in(text: str) -> list[str]:
    """Those of one text, without Polars's cost for each call."""
    return [mark.lower() for mark in _FIND(text) if _IS_KEPT(mark)]
