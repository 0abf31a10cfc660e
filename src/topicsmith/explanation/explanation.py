"""All the parts of a model's explanation, and the forms in which they can be read."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

from topicsmith.compiler.fold_in import fold_in_source, pooled_loops
from topicsmith.compiler.gibbs import gibbs_source
from topicsmith.compiler.planner import make_plan
from topicsmith.errors import TopicsmithError
from topicsmith.explanation import pages, planning
from topicsmith.explanation.conditionals import conditionals
from topicsmith.explanation.diagram import diagram
from topicsmith.explanation.legend import legend
from topicsmith.explanation.likelihoods import likelihoods
from topicsmith.explanation.notation import Formula
from topicsmith.explanation.story import story
from topicsmith.explanation.wording import description
from topicsmith.script.shapes import Shapes
from topicsmith.storage.atomic import check_folder, replacing, together


class Explanation:
    """A model, described. Printing it gives the story, the formulas and the plan.

    Attributes
    ----------
    name, description, script : str
    svg : str
        The network's diagram.
    story : str
        How the model generates a corpus.
    conditionals, likelihoods : tuple of Formula
        Each has a `title`, `text` and `latex`. `legend` defines their symbols.
    plan : tuple of LoopPlan
        For each loop, its `strategy`, `cost` and `alternatives`.
    tables : tuple of Table
        For each node with counts, its `components`, `outcomes` and `n_bytes`.
    sizes : dict
        Of each variable, and each size that the script names.
    placeholders : tuple of str
        The sizes that were assumed for want of data, in words. Empty for a fitted model.
    latex : str
        A whole document, with the story and the formulas.
    gibbs_source, fold_in_source : str
        The generated kernels: for fitting, and for new documents.
    """

    def __init__(self, shapes: Shapes, strategy: str, placeholders: Sequence[str]) -> None:
        network, plan = shapes.network, make_plan(shapes, strategy)
        self._shapes = shapes
        self.name, self.description = network.name, description(network)
        self.script = network.source.text
        self.svg = diagram(network)
        self.conditionals = conditionals(network)
        self.likelihoods = likelihoods(network)
        self.legend = legend(network, self.conditionals + self.likelihoods)
        self.plan = tuple(planning.loop_plan(plan, shapes, loop) for loop in network.all_loops)
        counted = (node for node in network.nodes.values() if node.counted)
        self.tables = tuple(planning.table(plan, shapes, node) for node in counted)
        self.sizes, self.placeholders = dict(shapes.sizes), tuple(placeholders)
        self._steps, self._plan = story(network), plan

    @cached_property
    def story(self) -> str:
        return pages.story_text(self._steps)

    @cached_property
    def latex(self) -> str:
        return pages.latex(self.name, self.description, self._steps, self._formulas, self.legend)

    @cached_property
    def gibbs_source(self) -> str:
        return gibbs_source(self._plan)

    @cached_property
    def fold_in_source(self) -> str:
        return fold_in_source(self._plan.network, pooled_loops(self._shapes))

    def to_dict(self) -> dict[str, Any]:
        """Every part, in the types that JSON has."""

        def written(formulas: Sequence[Formula]) -> list[dict[str, str]]:
            return [{"title": f.title, "text": f.text, "latex": f.latex} for f in formulas]

        texts = "name", "description", "script", "story", "svg", "latex"
        return {name: getattr(self, name) for name in texts} | {
            "conditionals": written(self.conditionals),
            "likelihoods": written(self.likelihoods),
            "legend": list(map(asdict, self.legend)),
            "plan": list(map(asdict, self.plan)),
            "tables": list(map(asdict, self.tables)),
            "sizes": self.sizes,
            "placeholders": list(self.placeholders),
            "gibbs_source": self.gibbs_source,
            "fold_in_source": self.fold_in_source,
        }

    def files(self) -> dict[str, str]:
        """What `save` writes, by file name."""
        return {
            "network.svg": self.svg,
            "explanation.txt": f"{self}\n",
            "explanation.tex": self.latex,
            "explanation.json": json.dumps(self.to_dict(), indent=2) + "\n",
            "gibbs.py": self.gibbs_source,
            "fold_in.py": self.fold_in_source,
        }

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write every part into a folder, which is made if need be."""
        root, files = Path(folder).expanduser(), self.files()
        check_folder(root, files)
        with together(root):
            for name, text in files.items():
                _write(root / name, text)

    def save_svg(self, path: str | os.PathLike[str]) -> None:
        """Write the diagram."""
        if Path(path).suffix.lower() != ".svg":
            raise TopicsmithError(f"The diagram's file must end in .svg, which {path} does not.")
        _write(Path(path).expanduser(), self.svg)

    def __repr__(self) -> str:
        named = {name: self.sizes[name] for name in self._plan.network.size_names}
        sections = {
            "Story": self.story,
            **{title: pages.formulas_text(found) for title, found in self._formulas.items()},
            "Symbols": pages.legend_text(self.legend),
            "Plan": pages.plan_text(self.plan, self.tables, named, self.placeholders),
        }
        return pages.text(self.name, self.description, sections)

    def _repr_html_(self) -> str:
        return f"<div>{self.svg}<pre>{escape(repr(self))}</pre></div>"

    @property
    def _formulas(self) -> dict[str, tuple[Formula, ...]]:
        both = {"Gibbs conditionals": self.conditionals, "Likelihood": self.likelihoods}
        return {title: formulas for title, formulas in both.items() if formulas}


def _write(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
