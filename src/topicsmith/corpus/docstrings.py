"""Real text that every user has: the docstrings of Python's standard library."""

import re
import sys
import sysconfig
from pathlib import Path

import polars as pl

from topicsmith.errors import DataError

# Found by pattern, as importing modules has side effects and parsing them all takes seconds.
_DOCUMENTED = re.compile(r'\b(?:def|class) (\w+)[^\n]*:\n\s*r?"""(.*?)"""', re.DOTALL)
_EXAMPLE = re.compile(r"^\s*>>>.*?(?:\n\s*\n|\Z)", re.DOTALL | re.MULTILINE)
_LEFT_OUT = {"test", "tests", "idle_test", "turtledemo"}
_FEWEST_WORDS = 8


def standard_library_docstrings() -> pl.DataFrame:
    """A table of `id` and `text`: one row for each documented function and class."""
    root = Path(sysconfig.get_path("stdlib"))
    rows = []
    for module in sorted(sys.stdlib_module_names):
        for path in [*root.glob(f"{module}.py"), *sorted((root / module).rglob("*.py"))]:
            parts = path.relative_to(root).with_suffix("").parts
            if _LEFT_OUT.isdisjoint(parts):
                source = path.read_text(encoding="utf-8", errors="replace")
                for name, docstring in _DOCUMENTED.findall(source):
                    words = _EXAMPLE.sub("", docstring).split()
                    if len(words) >= _FEWEST_WORDS:
                        rows.append((".".join([*parts, name]), " ".join(words)))
    if not rows:
        raise DataError(f"This Python has no source files in {root}, so the demo has no text.")
    return pl.DataFrame(rows, schema=["id", "text"], orient="row")
