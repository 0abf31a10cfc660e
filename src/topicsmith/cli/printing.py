"""Results on standard output."""

import json
from collections.abc import Mapping, Sequence
from typing import Any


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_topics(topics: Sequence[Mapping[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(topics)
        return
    print("topic    size  words")
    for row in topics:
        words = " ".join(map(_harmless, row["words"])) or "(empty)"
        print(f"{row['topic']:>5}  {row['size']:>6.1%}  {words}")


def _harmless(word: str) -> str:
    """The word with its control characters spelled out, so that a terminal will not obey them."""
    return "".join(ascii(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in word)
