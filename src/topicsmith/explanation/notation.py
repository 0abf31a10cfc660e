"""Mathematics written once, and read as plain text or as LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass

from topicsmith.script.expression import Expression, Name, Operation

_LINE_LENGTH = 94  # of plain text; a longer product has a line for each factor
_GREEK = {
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa"),
    *("lambda", "mu", "nu", "xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi"),
    "omega",
}
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\`{}",
        "×": r"$\times$",
        "≠": r"$\ne$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
    }
)


@dataclass(frozen=True)
class Math:
    text: str
    latex: str


@dataclass(frozen=True)
class Form:
    """A pattern in both notations, with `%s` for each part."""

    text: str
    latex: str

    def __call__(self, *parts: Math) -> Math:
        return Math(
            self.text % tuple(part.text for part in parts),
            self.latex % tuple(part.latex for part in parts),
        )


ZERO, ONE = Math("0", "0"), Math("1", "1")
ALL = Math("·", r"\cdot")  # in place of an index: the sum over it
COMMA, PLUS = Math(", ", ", "), Math(" + ", " + ")
TIMES, AND = Math(" × ", r" \times "), Math(" and ", r" \wedge ")

bracket = Form("(%s)", r"\left(%s\right)")
indicator = Form("[%s]", "[%s]")
size_of = Form("|%s|", "|%s|")
primed = Form("%s′", "{%s}'")
equals = Form("%s = %s", "%s = %s")
member = Form("%s ∈ %s", r"%s \in %s")
beside = Form("%s %s", r"%s\,%s")
over = Form("%s / %s", r"\frac{%s}{%s}")
power = Form("(%s)^%s", r"\left(%s\right)^{%s}")
rising = Form("rising(%s, %s)", r"\left(%s\right)^{\overline{%s}}")
sum_over = Form("Σ_{%s} %s", r"\sum_{%s} %s")
product_over = Form("Π_{%s} %s", r"\prod_{%s} %s")
exp = Form("exp(%s)", r"\exp\left(%s\right)")
normal = Form("Normal(%s | %s, %s)", r"\mathcal{N}\left(%s \mid %s, %s\right)")
given = Form("p(%s | %s)", r"p(%s \mid %s)")
either = Form(
    "(%s if %s, else %s)",
    r"\begin{cases} \displaystyle %s & \text{if } %s \\ %s & \text{otherwise} \end{cases}",
)

_OPERATORS = {
    "+": PLUS,
    "-": Math(" - ", " - "),
    "*": TIMES,
    "==": Math(" = ", " = "),
    "!=": Math(" ≠ ", r" \ne "),
    "<": Math(" < ", " < "),
    "<=": Math(" ≤ ", r" \le "),
    ">": Math(" > ", " > "),
    ">=": Math(" ≥ ", r" \ge "),
}
_ARITHMETIC = ("+", "-", "*")
_choice = Form("%s if %s, else %s", r"%s \text{ if } %s \text{, else } %s")


def as_latex(prose: str) -> str:
    return prose.translate(_ESCAPES)


def symbol(name: str) -> Math:
    return Math(name, f"\\{name}" if name in _GREEK else rf"\mathit{{{as_latex(name)}}}")


def of_node(role: str, name: str) -> Math:
    """Something that belongs to a node or variable: `n_theta` is theta's counts."""
    letters = role if len(role) == 1 else rf"\mathrm{{{role}}}"
    return Math(f"{role}_{name}", f"{letters}^{{{symbol(name).latex}}}")


def joined(separator: Math, parts: Sequence[Math]) -> Math:
    return Math(
        separator.text.join(part.text for part in parts),
        separator.latex.join(part.latex for part in parts),
    )


def indexed(base: Math, indices: Sequence[Math]) -> Math:
    return Form("%s[%s]", "%s_{%s}")(base, joined(COMMA, indices)) if indices else base


def factor(terms: Sequence[Math]) -> Math:
    """A sum that can stand in a product."""
    return bracket(joined(PLUS, terms)) if len(terms) > 1 else terms[0]


def ratio(above: Sequence[Math], below: Sequence[Math]) -> Math:
    """One sum over another. Only plain text needs their brackets."""
    stacked = over(joined(PLUS, above), joined(PLUS, below))
    return Math(over(factor(above), factor(below)).text, stacked.latex)


def product(factors: Sequence[Math], summed: Sequence[Math] = ()) -> tuple[Math, ...]:
    """A formula's factors. A sum's sign covers them all, and a product's only its own."""
    several = len(factors) > 1
    first, *others = (bracket(f) if several and f.text.startswith("Π") else f for f in factors)
    return sum_over(joined(COMMA, summed), first) if summed else first, *others


def sentence(*parts: str | Math) -> Math:
    """Prose with mathematics in it."""
    pieces = [
        Math(part, as_latex(part)) if isinstance(part, str) else Form("%s", "$%s$")(part)
        for part in parts
    ]
    return joined(Math("", ""), pieces)


def value(expression: Expression, nested: bool = False) -> Math:
    """A script's expression as a number, in which a comparison is 1 or 0."""
    if isinstance(expression, int):
        return Math(str(expression), str(expression))
    if isinstance(expression, Name):
        return symbol(expression.text)
    if expression.symbol == "if":
        chosen, test, otherwise = expression.operands
        result = _choice(_side(chosen), condition(test), value(otherwise))
    elif expression.symbol in _ARITHMETIC:
        left, right = expression.operands
        chained = isinstance(left, Operation) and left.symbol in (expression.symbol, "*")
        operands = [value(left, nested=not chained), value(right, nested=True)]
        result = joined(_OPERATORS[expression.symbol], operands)
    else:
        return indicator(condition(expression))
    return bracket(result) if nested else result


def condition(expression: Expression, holds: bool = True) -> Math:
    """A script's expression as a test, in which any number but 0 is true."""
    if not isinstance(expression, Operation) or expression.symbol in (*_ARITHMETIC, "if"):
        comparison, operands = "!=", [_side(expression), ZERO]
    else:
        comparison, operands = expression.symbol, list(map(_side, expression.operands))
    opposites = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
    return joined(_OPERATORS[comparison if holds else opposites[comparison]], operands)


def _side(expression: Expression) -> Math:
    """An operand where only a choice needs brackets."""
    return value(expression, isinstance(expression, Operation) and expression.symbol == "if")


@dataclass(frozen=True)
class Formula:
    """`left` equals, or is proportional to, the product of `factors`."""

    title: str
    left: Math
    factors: tuple[Math, ...]
    proportional: bool = False
    where: tuple[Math, ...] = ()  # the computed variables that it mentions

    @property
    def text(self) -> str:
        left = f"{self.left.text} {'∝' if self.proportional else '='} "
        right = joined(TIMES, self.factors).text
        if len(left + right) > _LINE_LENGTH:
            right = f"\n{'× ':>{len(left)}}".join(part.text for part in self.factors)
        return "\n".join([left + right, *(f"where {part.text}" for part in self.where)])

    @property
    def latex(self) -> str:
        """For a display: an `aligned` block of amsmath."""
        relation = r"\propto" if self.proportional else "="
        short = len(joined(TIMES, self.factors).text) <= _LINE_LENGTH
        first, *others = (
            f.latex for f in ([joined(TIMES, self.factors)] if short else self.factors)
        )
        lines = [
            f"{self.left.latex} &{relation} {first}",
            *(rf"&\quad \times {part}" for part in others),
            *(rf"&\text{{where }} {part.latex}" for part in self.where),
        ]
        return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"

    def __str__(self) -> str:
        return self.text

    def _repr_latex_(self) -> str:
        return f"$${self.latex}$$"
