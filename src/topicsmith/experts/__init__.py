"""Finding experts: the documents of each author, and how a query ranks them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = [
    "asking",
    "coauthors",
    "community",
    "evidence",
    "index",
    "nearest",
    "ranking",
    "tables",
    "tagging",
]

if TYPE_CHECKING:
    from topicsmith.experts import (
        asking,
        coauthors,
        community,
        evidence,
        index,
        nearest,
        ranking,
        tables,
        tagging,
    )
else:

    def __getattr__(name: str) -> Any:
        """Every scripted model can be searched, but few are, so a module waits until it is used."""
        if name not in __all__:
            raise AttributeError(name)
        return import_module(f"{__name__}.{name}")
