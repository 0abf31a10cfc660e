"""The scripts that ship, by their `--model` names."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Entry:
    class_name: str
    summary: str


CATALOGUE = {
    "lda": Entry("LDA", "Latent Dirichlet allocation: each document mixes a few topics."),
}


@cache
def shipped_script(name: str) -> str:
    return (files(__package__) / "scripts" / f"{name}.nomm").read_text(encoding="utf-8")
