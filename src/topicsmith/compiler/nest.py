"""Nested loops over every combination of a token's hidden values."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from topicsmith.compiler import terms
from topicsmith.compiler.writer import Code
from topicsmith.script.expression import Expression
from topicsmith.script.network import Draw, Loop, Variable


@dataclass(frozen=True)
class Path:
    """A point in the nest: what is left to draw, and what holds so far."""

    rest: tuple[Variable, ...]
    tests: tuple[tuple[Expression, bool], ...] = ()
    drawn: tuple[Draw, ...] = ()
    product: str = ""  # the variable that holds the product of the factors so far

    def is_drawn(self, variable: Variable) -> bool | None:
        """None if that depends on a test that has not been made yet."""
        if variable.guard is None:
            return True
        outcome = dict(self.tests).get(variable.guard.test)
        return None if outcome is None else outcome == variable.guard.holds

    def times(self, *factors: str) -> str:
        return " * ".join(filter(None, (self.product, *factors))) or "float32(1)"


class Nest(ABC):
    """Writes the loops, each factor as far out as it can go. Subclasses say what they compute.

    Variables named in `held` keep the values that they have. Each `if` of the script splits the
    nest in two, so a switch costs the sum of its branches rather than their product.
    """

    def __init__(self, code: Code, loop: Loop, held: Collection[str] = ()) -> None:
        self.code, self.loop, self.held = code, loop, held
        self.drawn_by = {draw.output: draw for draw in loop.draws}

    def prepare(self, draw: Draw) -> None:  # noqa: B027 (optional)
        """Called once the draw's component is known, outside the loop over its outcomes."""

    def factor(self, draw: Draw) -> str:
        """The draw's factor in the product, if it has one."""
        return ""

    def innermost(self, variable: Variable, path: Path) -> bool:
        """Write the last loop of a path in some better way and return True, or leave it."""
        return False

    @abstractmethod
    def leaf(self, path: Path) -> None:
        """Write what is done for one whole combination."""

    def write(self) -> None:
        self._walk(Path(self.loop.variables))

    def _settle(self, path: Path) -> None:
        """Give the variables after the innermost one their values."""
        for variable in path.rest:
            if variable.guard:
                self.code(f"{variable.name}_value = 0")
            terms.derive(self.code, self.loop, variable)

    @contextmanager
    def each_vector(self, variable: Variable, path: Path, unrolled: bool = True) -> Iterator[None]:
        """An innermost loop that takes a vector's worth of values, and of combinations, at once."""
        size = terms.n_choices(variable)
        values = f"range(0, {size}, LANES)" if unrolled else f"steps({size}, LANES)"
        with self.code.block(f"for {variable.name}_value in {values}"):
            self._settle(path)
            yield
            self.code("combination += LANES")

    def keep(self, weight: str) -> None:
        self.code(f"weights[combination] = {weight}\ncombination += 1")

    def _walk(self, path: Path) -> None:
        if not path.rest:
            self.leaf(path)
            return
        code, variable = self.code, path.rest[0]
        onward = replace(path, rest=path.rest[1:])
        if variable.guard and path.is_drawn(variable) is None:
            test = variable.guard.test
            for outcome in (True, False):
                header = f"if {terms.python(self.loop, test, True)}" if outcome else "else"
                with code.block(header):
                    self._walk(replace(path, tests=(*path.tests, (test, outcome))))
            return
        if not path.is_drawn(variable):
            code(f"{variable.name}_value = 0")
            self._walk(onward)
            return
        if draw := self.drawn_by.get(variable.name):
            self.prepare(draw)
            onward = replace(onward, drawn=(*path.drawn, draw))
        if not variable.sampled or variable.name in self.held:
            self._continue(variable, onward)
            return
        is_last = not any(v.sampled and path.is_drawn(v) is not False for v in onward.rest)
        if not (is_last and self.innermost(variable, onward)):
            with code.block(f"for {terms.choice(variable)} in range({terms.n_choices(variable)})"):
                self._continue(variable, onward)

    def _continue(self, variable: Variable, path: Path) -> None:
        terms.derive(self.code, self.loop, variable)
        draw = self.drawn_by.get(variable.name)
        if draw and (factor := self.factor(draw)):
            self.code(f"{variable.name}_weight = {path.times(factor)}")
            path = replace(path, product=f"{variable.name}_weight")
        self._walk(path)


class Decode(Nest):
    """Stores the values of the combination numbered `drawn`."""

    def __init__(
        self, code: Code, loop: Loop, held: Collection[str] = (), in_lanes: Collection[str] = ()
    ) -> None:
        super().__init__(code, loop, held)
        self._in_lanes = in_lanes  # their combinations were padded to whole vectors
        self._free = [variable for variable in loop.sampled if variable.name not in held]

    def innermost(self, variable: Variable, path: Path) -> bool:
        size = terms.n_choices(variable)
        self.code(f"{terms.choice(variable)} = drawn")
        self._store(path, f"(drawn >= 0) & (drawn < {size})")
        self.code(f"drawn -= {terms.rounded_up(size) if variable.name in self._in_lanes else size}")
        return True

    def leaf(self, path: Path) -> None:
        self._store(path, "drawn == 0")
        self.code("drawn -= 1")

    def write(self) -> None:
        for variable in self._free:
            self.code(f"{variable.name}_drawn = {terms.stored(self.loop, variable)}")
        super().write()
        for variable in self._free:
            self.code(f"{terms.stored(self.loop, variable)} = {variable.name}_drawn")

    def _store(self, path: Path, test: str) -> None:
        self.code(f"hit = {test}")
        for variable in self._free:
            value, kept = (
                terms.choice(variable) if path.is_drawn(variable) else "0",
                f"{variable.name}_drawn",
            )
            self.code(f"{kept} = choose(hit, {value}, {kept})")
