"""Building a kernel module as indented lines.

A name from the script appears in generated code only as `name_role`, with a one-word role. That
keeps any two apart, and apart from the kernels' own variables, none of which ends in a role.
"""

import builtins
import symtable
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

_IMPORTS = {
    "math": ("cos", "exp", "log", "sqrt", "tau"),
    "numba": ("float32", "float64", "njit"),
    "topicsmith.numerics.declare": ("inlined",),
    "topicsmith.numerics.draw": ("BLOCK", "draw", "draw_by_logs", "locate", "locate_wide"),
    "topicsmith.numerics.expectation": (
        *("end_product", "fill", "multiply_in", "rescale", "revise", "start_product", "total_of"),
    ),
    "topicsmith.numerics.exponents": ("exponent", "mantissa", "power_of_two"),
    "topicsmith.numerics.histogram": ("record",),
    "topicsmith.numerics.masks": (
        *("MASK_BITS", "SEARCHED", "differing", "lowest_bit", "reaching", "within"),
    ),
    "topicsmith.numerics.overlay": ("discard", "readable", "writable"),
    "topicsmith.numerics.random": ("random_bits", "uniform", "uniforms"),
    "topicsmith.numerics.span": ("choose", "claim", "part", "prefetch", "row", "span"),
    "topicsmith.numerics.sparse_rows": ("increment", "transfer"),
    "topicsmith.numerics.steps": ("steps",),
    "topicsmith.numerics.threads": ("fetch_add", "wait_until"),
    "topicsmith.numerics.vector": (
        *("LANES", "WIDE", "absolute", "accumulate", "copy_lanes", "copy_wide", "each_lane_sum"),
        *("folded", "gather", "lane_sum", "larger", "load", "load_wide", "smaller", "splat"),
        *("splat_wide", "store", "where_equal"),
    ),
}
_IMPORTED = {name for names in _IMPORTS.values() for name in names}
_NUMBER_ROLES = ("_size", "_width", "_extent", "_combinations", "_shift", "_exit", "_longest")
_LINE_LENGTH = 100


class Code:
    """The body of one function."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.depth = 0

    def __call__(self, text: str) -> None:
        """Add lines at the current depth."""
        for line in textwrap.dedent(text).strip("\n").rstrip().split("\n"):
            self.lines.append("    " * self.depth + line if line else "")

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self(f"{header}:")
        self.depth += 1
        yield
        self.depth -= 1


class Module:
    """Functions whose parameters are found for them: whatever a body reads but does not assign.

    The engine keeps its arrays under those names, and passes each kernel the ones that it lists.
    """

    def __init__(self, docstring: str) -> None:
        self._docstring = docstring
        self._functions: dict[str, str] = {}
        self._parameters: dict[str, list[str]] = {}
        self._imports: set[str] = set()

    def step(self, name: str, given: Sequence[str], summary: str, code: Code) -> None:
        """Define a function for other functions to call, with `given` as its first parameters."""
        self._define("@inlined", name, given, summary, code)
        self._imports.add("inlined")

    def kernel(self, name: str, given: Sequence[str], summary: str, code: Code) -> None:
        """Define a function for the engine to call. `given` are whole numbers."""
        arrays = [n for n in self._free_names(given, code) if not n.endswith(_NUMBER_ROLES)]
        views = [f"{array} = span({array})" for array in arrays]
        self._define('@njit(nogil=True, error_model="numpy")', name, given, summary, code, views)
        self._imports |= {"njit", "span"}

    def call(self, name: str, *given: str) -> str:
        return _wrap(f"{name}(", [*given, *self._parameters[name]], ")", _LINE_LENGTH - 20)

    def source(self) -> str:
        imports = [
            _import(module, used)
            for module, names in _IMPORTS.items()
            if (used := [name for name in names if name in self._imports])
        ]
        head = f'"""{self._docstring}"""\n\n' + "\n".join(imports)
        return "\n\n\n".join([head, *self._functions.values()]) + "\n"

    def _define(
        self,
        decorator: str,
        name: str,
        given: Sequence[str],
        summary: str,
        code: Code,
        preamble: Sequence[str] = (),
    ) -> None:
        self._parameters[name] = self._free_names(given, code)
        header = _wrap(f"def {name}(", [*given, *self._parameters[name]], "):")
        first, _, rest = summary.strip().partition("\n")
        docstring = f"{first}\n{textwrap.dedent(rest)}\n" if rest else first
        body = "\n".join([f'"""{docstring}"""', *preamble, *code.lines])
        self._functions[name] = f"{decorator}\n{header}\n{textwrap.indent(body, '    ')}"

    def _free_names(self, given: Sequence[str], code: Code) -> list[str]:
        body = textwrap.indent("\n".join(code.lines), "    ")
        table = symtable.symtable(f"def f({', '.join(given)}):\n{body}", "kernel", "exec")
        free = {s.get_name() for s in table.get_children()[0].get_symbols() if s.is_global()}
        self._imports |= free & _IMPORTED
        return sorted(free - _IMPORTED - set(dir(builtins)) - self._functions.keys())


def _import(module: str, names: Sequence[str]) -> str:
    line = f"from {module} import {', '.join(names)}"
    return line if len(line) <= _LINE_LENGTH else _wrap(f"from {module} import (", names, ")")


def _wrap(opening: str, items: Sequence[str], closing: str, room: int = _LINE_LENGTH) -> str:
    joined = ", ".join(items)
    if len(opening + joined + closing) <= room:
        return opening + joined + closing
    lines = textwrap.fill(joined + ",", room, initial_indent="    ", subsequent_indent="    ")
    return f"{opening}\n{lines}\n{closing}"
