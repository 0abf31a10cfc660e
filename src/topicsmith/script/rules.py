"""Statements to a network: every rule about names and their uses."""

from dataclasses import replace

from topicsmith.errors import ScriptError, closest, listing
from topicsmith.script.expression import Expression, Name, names_in
from topicsmith.script.network import (
    DOC,
    TEXT,
    Draw,
    Family,
    Guard,
    Kind,
    Loop,
    Network,
    Node,
    Response,
    Unit,
    Variable,
)
from topicsmith.script.outline import Block, outline
from topicsmith.script.source import Place, Source
from topicsmith.script.statements import (
    AtMost,
    DrawLine,
    FormulaLine,
    Prior,
    ResponseLine,
    Script,
    Unbounded,
)
from topicsmith.script.structures import check_structures
from topicsmith.script.syntax import parse

MAX_SAMPLED = 12
_NODE_FAMILIES = (Family.GAUSSIAN, Family.LOGISTIC_NORMAL, Family.GAMMA_POISSON)
_RESPONSE_FAMILIES = (Family.LINEAR, Family.SOFTMAX, Family.LINKS)


def checked_network(source: Source) -> Network:
    network = _Checker(source).network(parse(source))
    check_structures(network)
    return network


class _Checker:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.roles: dict[str, tuple[str, Place]] = {}
        self.first_lines: dict[str, tuple[Node, DrawLine]] = {}
        self.everywhere: dict[str, Variable] = {}
        self.used: set[str] = set()
        self.block = Block()
        self.scope: dict[str, Variable] = {}

    def fail(self, name: Name, cause: str, remedy: str = "") -> ScriptError:
        return self.source.error(name.place, cause, remedy)

    def network(self, script: Script) -> Network:
        blocks, response_lines = outline(self.source, script)
        head = self.loop(blocks[0], ())
        loops = tuple(self.loop(block, head.variables) for block in blocks[1:])
        if all(loop.column != TEXT for loop in loops):
            place = script.statements[0].place if script.statements else Place(1, 1)
            remedy = "Add `for word in text:`, with a node that emits `word`."
            raise self.source.error(place, "the script has no loop over `text`.", remedy)
        for variable in self.everywhere.values():
            if variable.name not in self.used and variable.kind is not Kind.OBSERVED:
                remedy = "Make it an input of a later line, or delete it."
                raise self.source.error(variable.place, f"`{variable.name}` is never used.", remedy)
        responses = tuple(map(self.response, response_lines))
        return Network(self.source, script.name, script.description, head, loops, responses)

    def claim(self, name: Name, role: str) -> None:
        """Give a name its one role. Priors, sizes and nodes can be named again."""
        if name.text == DOC:
            raise self.fail(name, f"`doc` is the document, and cannot be a {role}.")
        known, place = self.roles.setdefault(name.text, (role, name.place))
        if known != role or (role in ("variable", "response") and place != name.place):
            cause = f"`{name.text}` is already a {known} (line {place.line})."
            raise self.fail(name, cause, f"Give this {role} another name.")

    def loop(self, block: Block, context: tuple[Variable, ...]) -> Loop:
        self.block, self.scope = block, {variable.name: variable for variable in context}
        for name in block.names:
            self.claim(name, "variable")
        if block.unit is Unit.SEGMENTS:
            self.define(Variable(block.names[1].text, Kind.SEGMENT, block.names[1].place))
        draws = []
        for line, guard in block.lines:
            variable, draw = self.statement(line, guard)
            if variable.kind is not Kind.OBSERVED or variable.name in self.scope:
                self.claim(line.output, "variable")
            self.define(variable)
            draws += [draw] if draw else []
        for name in block.names:
            if name.text not in self.scope:
                remedy = f"End the loop with a line such as `topic >> phi | beta >> {name.text}`."
                raise self.fail(name, f"no node emits `{name.text}`.", remedy)
        own = tuple(self.scope.values())[len(context) :]
        title = block.names[0].text if block.names else DOC
        loop = Loop(
            title,
            block.unit,
            block.columns,
            own,
            tuple(draws),
            context,
            block.reach,
            block.distinct,
        )
        if len(loop.sampled) > MAX_SAMPLED:
            cause = f"a loop may draw at most {MAX_SAMPLED} hidden variables."
            raise self.source.error(loop.sampled[MAX_SAMPLED].place, cause)
        return loop

    def define(self, variable: Variable) -> None:
        self.scope[variable.name] = self.everywhere[variable.name] = variable

    def statement(
        self, line: DrawLine | FormulaLine, guard: Guard | None
    ) -> tuple[Variable, Draw | None]:
        output = line.output
        has_node = isinstance(line, DrawLine) and line.law is not None
        if guard and (not has_node or output.text in self.block.emitted):
            remedy = "Move this line out, and choose with `index = a if condition else b`."
            raise self.fail(output, "only a node's hidden output can be under an `if`.", remedy)
        if guard:
            self.use_numbers(guard.test)
        if isinstance(line, FormulaLine):
            self.use_numbers(line.formula)
            return Variable(output.text, Kind.COMPUTED, output.place, line.formula), None
        if line.law is None:
            return self.picked(line)
        inputs = tuple(self.use(name).name for name in line.inputs if name.text != DOC)
        if line.size is None and line.node.text in self.first_lines:
            inherited = self.first_lines[line.node.text][1].size
            line = line if output.text in self.block.emitted else replace(line, size=inherited)
        variable = replace(self.output(line), guard=guard)
        node = self.node(line, inputs, emits=variable.kind is Kind.OBSERVED)
        return variable, Draw(node, inputs, variable.name, line.node.place, guard)

    def use(self, name: Name) -> Variable:
        if name.text in self.block.emitted:
            cause = f"`{name.text}` is what the loop emits, so using it here makes a cycle."
            raise self.fail(name, cause, "Only hidden and computed variables can be inputs.")
        if name.text in self.scope:
            self.used.add(name.text)
            return self.scope[name.text]
        for line, _ in self.block.lines:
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

    def use_numbers(self, expression: Expression) -> None:
        """A name in an expression is a variable if there is one, and otherwise a size."""
        variables = {line.output.text for line, _ in self.block.lines} | self.scope.keys()
        for name in names_in(expression):
            if name.text not in variables:
                self.claim(name, "size")
            elif self.use(name).kind is Kind.ENTRY:
                cause = f"`{name.text}` is an entry of a list, not a number."
                raise self.fail(name, cause, "Use it as an input of a node instead.")

    def picked(self, line: DrawLine) -> tuple[Variable, Draw | None]:
        """`doc >> name >> output`: from a list column, or from an earlier loop's variable."""
        name, output = line.node.text, line.output
        plain = [item.text for item in line.inputs] == [DOC] and line.size is None
        if not plain or output.text in self.block.emitted:
            remedy = (
                f"Write `{name} | alpha`. To pick one of a document's entries in a list column, "
                "write `doc >> column >> variable`, with no size."
            )
            raise self.fail(line.node, f"`{name}` has no prior.", remedy)
        copied = self.everywhere.get(name)
        if copied is None or copied.kind is not Kind.HIDDEN or name in self.scope:
            return Variable(output.text, Kind.ENTRY, output.place, column=name), None
        node = Node(name, "", local=True, emits=False, family=Family.COPY)
        variable = Variable(output.text, Kind.HIDDEN, output.place, copied.expression)
        return variable, Draw(node, (), output.text, line.node.place)

    def output(self, line: DrawLine) -> Variable:
        name, size = line.output, line.size
        observed = name.text in self.block.emitted
        labels = line.law.labels if isinstance(line.law, Prior) else None
        column = labels.text if labels else ", ".join(self.block.columns)
        if (observed or labels) and size is not None:
            cause = f"`{name.text}` takes its size from the column `{column}`."
            raise self.fail(name, cause, "Delete the `:` and the size after it.")
        if observed:
            return Variable(name.text, Kind.OBSERVED, name.place, column=column)
        if labels or isinstance(size, Unbounded):
            return Variable(name.text, Kind.HIDDEN, name.place)
        if size is None:
            remedy = f"Write `{name.text} : n_topics`, or give a number."
            if match := closest(name.text, self.block.emitted):
                remedy = f"Did you mean `{match}`, the loop's variable?"
            raise self.fail(name, f"`{name.text}` has no size.", remedy)
        if isinstance(size, AtMost):
            size = size.size
        for size_name in names_in(size):
            self.claim(size_name, "size")
        return Variable(name.text, Kind.HIDDEN, name.place, size)

    def node(self, line: DrawLine, inputs: tuple[str, ...], emits: bool) -> Node:
        self.claim(line.node, "node")
        names = [name.text for name in line.inputs]
        for position, name in enumerate(line.inputs):
            if name.text in names[:position]:
                raise self.fail(name, f"`{name.text}` is listed twice.", "Delete one.")
        if emits and DOC in names:
            cause = "a node that emits tokens is shared by all documents, so it cannot take `doc`."
            remedy = "Draw a hidden variable from `doc`, and emit from that."
            raise self.fail(line.inputs[names.index(DOC)], cause, remedy)
        node = Node(line.node.text, "", DOC in names, emits, capped=isinstance(line.size, AtMost))
        if isinstance(line.law, Prior):
            node = self.with_prior(node, line.law, inputs)
        elif line.law is not None:
            node = replace(node, family=self.family(line.law, _NODE_FAMILIES))
        if isinstance(line.size, Unbounded):
            self.claim(line.size.concentration, "concentration")
            node = replace(node, concentration=line.size.concentration.text)
        first, first_line = self.first_lines.setdefault(node.name, (node, line))
        if node != first or len(line.inputs) != len(first_line.inputs):
            cause = f"`{node.name}` is used differently on line {first_line.place.line}."
            remedy = "Every use of a node has the same prior, and inputs and output of one kind."
            raise self.fail(line.node, cause, remedy)
        return node

    def with_prior(self, node: Node, prior: Prior, inputs: tuple[str, ...]) -> Node:
        self.claim(prior.name, "prior")
        if prior.family:
            node = replace(node, family=self.family(prior.family, (Family.GAMMA_POISSON,)))
        group = prior.group
        if group and group.text not in inputs:
            cause = f"a prior can be grouped only by an input of its node, not `{group.text}`."
            raise self.fail(group, cause, f"Choose from: {listing(inputs)}.")
        axis = inputs.index(group.text) if group else None
        labels = prior.labels.text if prior.labels else ""
        return replace(node, prior=prior.name.text, group_axis=axis, labels=labels)

    def family(self, name: Name, allowed: tuple[Family, ...]) -> Family:
        if name.text not in allowed:
            cause = f"`{name.text}` is not a family that can stand here."
            raise self.fail(name, cause, f"Choose from: {listing(allowed)}.")
        return Family(name.text)

    def response(self, line: ResponseLine) -> Response:
        if line.summary.text != "mean":
            remedy = f"Write `mean({line.variable.text})`."
            raise self.fail(line.summary, f"there is no summary `{line.summary.text}`.", remedy)
        hidden = [name for name, v in self.everywhere.items() if v.kind is Kind.HIDDEN]
        if line.variable.text not in hidden:
            cause = f"`{line.variable.text}` is not a hidden variable."
            raise self.fail(line.variable, cause, f"Choose from: {listing(hidden)}.")
        self.claim(line.node, "response")
        family = self.family(line.family, _RESPONSE_FAMILIES)
        return Response(
            line.node.text, family, line.variable.text, line.column.text, line.column.place
        )
