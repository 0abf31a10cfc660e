"""Libraries that are slow to import, and are imported when a member is first used.

A module that takes one from here starts with `from __future__ import annotations`, and uses it only
inside functions.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any


class DeferredModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # asked by whatever walks a module's members
            raise AttributeError(attribute)
        return vars(self).setdefault(attribute, getattr(import_module(self._name), attribute))


if TYPE_CHECKING:
    import polars as pl
    from scipy import sparse, special
else:
    pl, sparse, special = map(DeferredModule, ("polars", "scipy.sparse", "scipy.special"))

__all__ = ["DeferredModule", "pl", "sparse", "special"]
