"""Building a kernel module as indented lines.

A name from the script appears in generated code only as `name_role`, with a one-word role. That
keeps any two apart, and apart from the kernels' own variables, none of which ends in a role.
"""

import builtins
import symtable
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress

from topicsmith.compiler.tidying import LINE_LENGTH, bracketed, laid_out, without_unread

_IMPORTS = {
    "math": ("cos", "exp", "log", "sqrt", "tau"),
    "numpy": ("float32", "float64"),
    "topicsmith.compiler.entry": ("entry",),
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
    "topicsmith.numerics.span": ("choose", "claim", "part", "prefetch", "row"),
    "topicsmith.numerics.sparse_rows": ("increment", "transfer"),
    "topicsmith.numerics.steps": ("steps",),
    "topicsmith.numerics.threads": ("fetch_add", "wait_until"),
    "topicsmith.numerics.vector": (
        *("LANES", "WIDE", "absolute", "accumulate", "copy_lanes", "copy_wide", "each_lane_sum"),
        *("folded", "gather", "lane_sum", "larger", "load", "load_wide", "smaller", "splat"),
        *("count_at_most", "running_sum", "splat_wide", "store", "where_equal"),
    ),
}
_IMPORTED = {name for names in _IMPORTS.values() for name in names}
_NUMBER_ROLES = ("_size", "_width", "_extent", "_combinations", "_shift", "_exit", "_longest")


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
        self._constants: dict[str, int] = {}
        self._functions: dict[str, str] = {}
        self._parameters: dict[str, tuple[list[bool], list[str]]] = {}  # given and used; found
        self._imports: set[str] = set()

    def constants(self, **numbers: int) -> None:
        self._constants |= numbers

    def step(self, name: str, given: Sequence[str], summary: str, code: Code) -> None:
        """Define a function for other functions to call, with `given` as its first parameters."""
        self._define("inlined", name, given, summary, code)

    def kernel(self, name: str, given: Sequence[str], summary: str, code: Code) -> None:
        """Define a function for the engine to call. `given` are whole numbers."""
        self._define("entry", name, given, summary, code)

    def call(self, name: str, *given: str) -> str:
        used, found = self._parameters[name]
        return f"{name}({', '.join([*compress(given, used), *found])})"

    def source(self) -> str:
        imports = [
            _import(module, used)
            for module, names in _IMPORTS.items()
            if (used := [name for name in names if name in self._imports])
        ]
        constants = [f"{name} = {number}" for name, number in self._constants.items()]
        head = [f'"""{self._docstring}"""', "\n".join(imports), "\n".join(constants)]
        return "\n\n\n".join(["\n\n".join(filter(None, head)), *self._functions.values()]) + "\n"

    def _define(
        self, decorator: str, name: str, given: Sequence[str], summary: str, code: Code
    ) -> None:
        lines = [f"    {line}" if line else "" for line in without_unread(code.lines)]
        table = symtable.symtable("\n".join(["def f():", *lines]), name, "exec").get_children()[0]
        free = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global()}
        self._imports |= free & _IMPORTED | {decorator}
        known = {*given, *_IMPORTED, *dir(builtins), *self._constants, *self._functions}
        used, found = [x in table.get_identifiers() for x in given], sorted(free - known)
        self._parameters[name] = used, found
        parameters = [*compress(given, used), *found]
        if decorator == "entry":
            numbers = [x for x in parameters if x in given or x.endswith(_NUMBER_ROLES)]
            parameters = [f"{x}: int" for x in numbers] + [x for x in found if x not in numbers]
        first, _, rest = summary.strip().partition("\n")
        docstring = f"{first}\n{textwrap.dedent(rest)}\n" if rest else first
        header = _listing(f"def {name}", parameters, ":")
        quoted = textwrap.indent(f'"""{docstring}"""', "    ")
        self._functions[name] = "\n".join([f"@{decorator}", header, quoted, *map(laid_out, lines)])


def _import(module: str, names: Sequence[str]) -> str:
    line = f"from {module} import {', '.join(names)}"
    return line if len(line) <= LINE_LENGTH else _listing(f"from {module} import ", names, "")


def _listing(before: str, items: Sequence[str], after: str) -> str:
    line = f"{before}({', '.join(items)}){after}"
    return line if len(line) <= LINE_LENGTH else bracketed(before, f"{', '.join(items)},", after)
