"""The commands, a module each: their arguments, and the library calls that they make."""

from collections.abc import Callable
from importlib import import_module

# In the order that they are listed.
COMMANDS = {
    "Start here": ("demo", "fit", "topics", "label", "report"),
    "Read and refine a model": ("typical", "shares", "name", "update"),
    "Choose a model": ("models", "compare", "score", "explain"),
    "Events and anomalies": ("events", "anomalies"),
    "Experts": ("experts", "related", "coauthors", "tag"),
    "Word graphs and binary topics": ("graph", "hierarchy", "predict-words"),
}
NAMES = [name for names in COMMANDS.values() for name in names]


def find(name: str) -> Callable[..., None]:
    own = name.replace("-", "_")
    found: Callable[..., None] = getattr(import_module(f"{__name__}.{own}"), own)
    return found
