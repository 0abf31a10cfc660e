"""The names that a user gives to topics."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from topicsmith.deferred import pl
from topicsmith.errors import TopicsmithError, did_you_mean

Names = dict[int, str]


def topic_number(topic: object, names: Names, n_topics: int) -> int:
    """The topic that a number or a name stands for."""
    by_name = {name: number for number, name in names.items()}
    if isinstance(topic, str) and topic in by_name:
        return by_name[topic]
    if isinstance(topic, str) and topic.isdecimal():
        topic = int(topic)
    if isinstance(topic, Integral) and not isinstance(topic, bool) and 0 <= int(topic) < n_topics:
        return int(topic)
    raise TopicsmithError(
        f"There is no topic `{topic}`.{did_you_mean(str(topic), by_name)} "
        f"Topics are numbered from 0 to {n_topics - 1}."
    )


def renamed(names: Names, changes: Any, n_topics: int) -> Names:
    """`names` after `changes`: a mapping from topics to names, or a name for every topic."""
    if not isinstance(changes, Mapping):
        is_list = isinstance(changes, Iterable) and not isinstance(changes, str)
        changes = dict(enumerate(changes)) if is_list else {}
        if len(changes) != n_topics:
            raise TopicsmithError(
                f'Give a list of {n_topics:,} names, or name some topics as in {{0: "sport"}}.'
            )
    asked = {topic_number(topic, names, n_topics): _clean(name) for topic, name in changes.items()}
    merged = {topic: name for topic, name in sorted((names | asked).items()) if name}
    for name, times in Counter(merged.values()).most_common(1):
        if times > 1:
            raise TopicsmithError(f"Two topics cannot both be named `{name}`.")
    return merged


def with_names(table: pl.DataFrame, names: Names) -> pl.DataFrame:
    """The table with `name` after its column `topic`, if any topic has one."""
    if not names:
        return table
    column = table["topic"].replace_strict(names, default=None, return_dtype=pl.String)
    return table.clone().insert_column(table.get_column_index("topic") + 1, column.alias("name"))


def _clean(name: object) -> str:
    if name is None:
        return ""
    if not isinstance(name, str) or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise TopicsmithError(f"A topic's name must be one line of text, not {name!r}.")
    if name.strip().isdecimal() and len(name.strip()) < 4:
        raise TopicsmithError(f"The name `{name}` would be mistaken for a topic's number.")
    return name.strip()
