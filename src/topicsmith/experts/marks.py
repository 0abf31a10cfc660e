"""Numbers and @mentions. They make poor topics, so the tokeniser drops them, but people search by
them: a flight, a year, a model, an account."""

import re

import polars as pl

from topicsmith.corpus.series import as_text
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.tokens import Tokens

# Found only to be passed over: links, entities, e-mail addresses that hold a number, and seven or
# more digits in a row, which may be a telephone or an account.
_PASSED_OVER = r"://\S*|www\.\S*|&#[0-9]+;|[0-9]+@|[0-9](?:[ ().-]{0,2}[0-9]){6,}"
_FOUND = rf"{_PASSED_OVER}|(?-u:\B)@\w+|(?-u:\b)[0-9]+(?-u:\b)"
_KEPT = r"^(?:@\w+|[0-9]{1,6})$"

_FIND = re.compile(rf"(?=[:w&0-9@])(?:{_FOUND.replace('(?-u:', '(?a:')})").findall
_IS_KEPT = re.compile(_KEPT).match


def drops_marks(rules: Tokenizer) -> bool:
    return not (rules.pretokenized or rules.keep_trivial)


def find_marks(texts: pl.Series) -> pl.Series:
    """A list for each text. `kept_marks` takes it from there."""
    return as_text(texts).str.extract_all(_FOUND)


def kept_marks(found: pl.Series) -> Tokens:
    tokens = Tokens.from_lists(found)
    tokens = tokens.keep(tokens.vocabulary.str.contains(_KEPT).to_numpy())
    return tokens.respell(tokens.vocabulary.str.to_lowercase())


def marks_in(text: str) -> list[str]:
    """Those of one text, without Polars's cost for each call."""
    return [mark.lower() for mark in _FIND(text) if _IS_KEPT(mark)]
