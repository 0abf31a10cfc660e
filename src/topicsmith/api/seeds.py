"""Seed words, as users give them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from topicsmith.api.naming import Names, renamed
from topicsmith.errors import TopicsmithError


def read_seeds(given: Any) -> tuple[list[list[str]], Names]:
    """Each of the first topics' seeds, and the topics' names if `given` is a mapping."""
    if given is None:
        return [], {}
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise _wrong_form()
    groups = list(given.values() if isinstance(given, Mapping) else given)
    # A flat list could mean one topic or many.
    if not isinstance(given, Mapping) and any(isinstance(group, str) for group in groups):
        raise _wrong_form()
    names = dict(enumerate(given)) if isinstance(given, Mapping) else {}
    return list(map(_words, groups)), renamed({}, names, len(groups))


def _words(group: Any) -> list[str]:
    words = re.split(r"[,;\s]+", group) if isinstance(group, str) else group
    if not isinstance(words, Iterable):
        raise _wrong_form()
    kept = sorted({str(word).strip() for word in words} - {""})
    if not kept:
        raise TopicsmithError("A topic in seed_words (--seed-words) has no words.")
    return kept


def _wrong_form() -> TopicsmithError:
    return TopicsmithError(
        'seed_words has a list for each topic: [["goal", "match"], ["vote"]], or with names '
        '{"sport": ["goal", "match"], "politics": ["vote"]}.'
    )
