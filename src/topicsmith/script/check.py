"""Statements to a network: every rule that can be checked without knowing the sizes."""

from collections.abc import Iterator
from functools import lru_cache

from topicsmith.errors import ScriptError, closest, listing
from topicsmith.script.expression import Expression, Name, names_in
from topicsmith.script.network import TEXT, Draw, Kind, Loop, Network, Node, Variable
from topicsmith.script.source import Place, Source
from topicsmith.script.syntax import DrawLine, FormulaLine, LoopLine, Script, parse

DOC = "doc"
MAX_LOOPS = 8
MAX_SAMPLED = 12
MAX_LINES_IN_LOOP = 32

Body = list[DrawLine | FormulaLine]


@lru_cache(maxsize=64)
def read_network(text: str, label: str = "script") -> Network:
    """The network that a script describes. `label` names the script in errors."""
    source = Source("\n".join(text.removeprefix("\ufeff").splitlines()), label)
    return _Checker(source, parse(source)).network()


class _Checker:
    def __init__(self, source: Source, script: Script) -> None:
        self.source = source
        self.script = script
        self.roles: dict[str, tuple[str, Place]] = {}
        self.first_lines: dict[str, tuple[Node, DrawLine]] = {}
        self.scope: dict[str, Variable] = {}
        self.used: set[str] = set()

    def fail(self, name: Name, cause: str, remedy: str = "") -> ScriptError:
        return self.source.error(name.place, cause, remedy)

    def network(self) -> Network:
        loops = tuple(self.loop(head, body) for head, body in self.blocks())
        if all(loop.column != TEXT for loop in loops):
            place = self.script.statements[0].place if loops else Place(1, 1)
            remedy = "Add `for word in text:`, with a node that emits `word`."
            raise self.source.error(place, "the script has no loop over `text`.", remedy)
        return Network(self.source, self.script.name, self.script.description, loops)

    def blocks(self) -> list[tuple[LoopLine, Body]]:
        blocks: list[tuple[LoopLine, Body]] = []
        for line in self.script.statements:
            inside = bool(blocks) and line.place.column > blocks[-1][0].place.column
            if isinstance(line, LoopLine):
                if inside:
                    remedy = "Line it up with the `for` above."
                    raise self.source.error(line.place, "loops cannot be nested.", remedy)
                blocks.append((line, []))
            elif inside:
                blocks[-1][1].append(line)
            else:
                remedy = "Indent it under a line such as `for word in text:`."
                raise self.source.error(line.place, "this line is outside any loop.", remedy)
            if len(blocks) > MAX_LOOPS or len(blocks[-1][1]) > MAX_LINES_IN_LOOP:
                cause = f"a script may have {MAX_LOOPS} loops of {MAX_LINES_IN_LOOP} lines at most."
                raise self.source.error(line.place, cause)
        return blocks

    def claim(self, name: Name, role: str) -> None:
        """Give a name its one role. Only a variable cannot be claimed twice."""
        if name.text == DOC:
            raise self.fail(name, f"`doc` is the document, and cannot be a {role}.")
        known, place = self.roles.setdefault(name.text, (role, name.place))
        if known != role or (role == "variable" and place != name.place):
            cause = f"`{name.text}` is already a {known} (line {place.line})."
            raise self.fail(name, cause, f"Give this {role} another name.")

    def loop(self, head: LoopLine, body: Body) -> Loop:
        self.claim(head.variable, "variable")
        self.scope, self.used = {}, set()
        draws = list(self.draws(head, body))
        observed = head.variable.text
        if observed not in self.scope:
            remedy = f"End the loop with a line such as `topic >> phi | beta >> {observed}`."
            raise self.fail(head.variable, f"no node emits `{observed}`.", remedy)
        for variable in self.scope.values():
            if variable.name not in self.used and variable.name != observed:
                remedy = "Make it an input of a later line, or delete this line."
                raise self.source.error(variable.place, f"`{variable.name}` is never used.", remedy)
        loop = Loop(head.column.text, tuple(self.scope.values()), tuple(draws))
        if len(loop.sampled) > MAX_SAMPLED:
            cause = f"a loop may draw at most {MAX_SAMPLED} hidden variables."
            raise self.source.error(loop.sampled[MAX_SAMPLED].place, cause)
        return loop

    def draws(self, head: LoopLine, body: Body) -> Iterator[Draw]:
        """Define each line's variable in turn, yielding the draws from Dirichlet nodes."""
        for line in body:
            if isinstance(line, FormulaLine):
                variable = self.computed(line, head, body)
            elif line.prior is None:
                variable = self.entry(line, head)
            else:
                for name in line.inputs:
                    if name.text != DOC:
                        self.use(name, head, body)
                variable = self.output(line, head)
                node = self.node(line, line.prior, emits=variable.kind is Kind.OBSERVED)
                inputs = tuple(name.text for name in line.inputs if name.text != DOC)
                yield Draw(node, inputs, variable.name, line.node.place)
            if variable.kind is not Kind.OBSERVED or variable.name in self.scope:
                self.claim(line.output, "variable")
            self.scope[variable.name] = variable

    def use(self, name: Name, head: LoopLine, body: Body) -> Variable:
        if name.text == head.variable.text:
            cause = f"`{name.text}` is what the loop emits, so using it here makes a cycle."
            raise self.fail(name, cause, "Only hidden and computed variables can be inputs.")
        if name.text in self.scope:
            self.used.add(name.text)
            return self.scope[name.text]
        for line in body:
            if line.output.text == name.text:
                cause = f"`{name.text}` is used before line {line.place.line} draws it."
                remedy = "Put that line first; lines that need each other are a cycle."
                raise self.fail(name, cause, remedy)
        remedy = f"Defined so far: {listing([DOC, *self.scope])}."
        if name.text in self.roles:
            role, place = self.roles[name.text]
            where = " of another loop" if role == "variable" else ", not a variable"
            raise self.fail(name, f"`{name.text}` is a {role}{where} (line {place.line}).", remedy)
        if match := closest(name.text, [DOC, *self.scope]):
            line_of = f" (line {self.scope[match].place.line})" if match != DOC else ""
            remedy = f"Did you mean `{match}`{line_of}? {remedy}"
        raise self.fail(name, f"`{name.text}` is not defined.", remedy)

    def computed(self, line: FormulaLine, head: LoopLine, body: Body) -> Variable:
        drawn_here = {other.output.text for other in body}
        for name in names_in(line.formula):
            if name.text not in drawn_here:
                self.claim(name, "size")
            elif self.use(name, head, body).kind is Kind.ENTRY:
                cause = f"`{name.text}` is an entry of a list, not a number."
                raise self.fail(name, cause, "Use it as an input of a node instead.")
        return Variable(line.output.text, Kind.COMPUTED, line.output.place, line.formula)

    def entry(self, line: DrawLine, head: LoopLine) -> Variable:
        node, output = line.node.text, line.output.text
        plain = [name.text for name in line.inputs] == [DOC] and line.size is None
        if not plain or output == head.variable.text:
            remedy = (
                f"Write `{node} | alpha`. To pick one of a document's entries in a list column, "
                "write `doc >> column >> variable`, with no size."
            )
            raise self.fail(line.node, f"`{node}` has no prior.", remedy)
        return Variable(output, Kind.ENTRY, line.output.place, column=node)

    def output(self, line: DrawLine, head: LoopLine) -> Variable:
        name = line.output
        if name.text == head.variable.text:
            if line.size is not None:
                cause = f"`{name.text}` takes its size from the column `{head.column.text}`."
                raise self.fail(name, cause, "Delete the `:` and the size after it.")
            return Variable(name.text, Kind.OBSERVED, name.place, column=head.column.text)
        size: Expression | None = line.size
        if size is None and line.node.text in self.first_lines:
            size = self.first_lines[line.node.text][1].size
        if size is None:
            remedy = f"Write `{name.text} : n_topics`, or give a number."
            if closest(name.text, [head.variable.text]):
                remedy = f"Did you mean `{head.variable.text}`, the loop's variable?"
            raise self.fail(name, f"`{name.text}` has no size.", remedy)
        for size_name in names_in(size):
            self.claim(size_name, "size")
        return Variable(name.text, Kind.HIDDEN, name.place, size)

    def node(self, line: DrawLine, prior: Name, emits: bool) -> Node:
        self.claim(line.node, "node")
        self.claim(prior, "prior")
        names = [name.text for name in line.inputs]
        for position, name in enumerate(line.inputs):
            if name.text in names[:position]:
                raise self.fail(name, f"`{name.text}` is listed twice.", "Delete one.")
        if emits and DOC in names:
            cause = "a node that emits tokens is shared by all documents, so it cannot take `doc`."
            remedy = "Draw a hidden variable from `doc`, and emit from that."
            raise self.fail(line.inputs[names.index(DOC)], cause, remedy)
        inputs = [name for name in names if name != DOC]
        if line.group and line.group.text not in inputs:
            cause = f"a prior can be grouped only by an input of its node, not `{line.group.text}`."
            raise self.fail(line.group, cause, f"Choose from: {listing(inputs)}.")
        axis = inputs.index(line.group.text) if line.group else None
        node = Node(line.node.text, prior.text, DOC in names, emits, axis)
        first, first_line = self.first_lines.setdefault(node.name, (node, line))
        if node != first or len(line.inputs) != len(first_line.inputs):
            cause = f"`{node.name}` is used differently on line {first_line.place.line}."
            remedy = "Every use of a node has the same prior, and inputs and output of one kind."
            raise self.fail(line.node, cause, remedy)
        return node
