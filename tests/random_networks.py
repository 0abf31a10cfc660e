"""Random small networks, each written out twice: as a script, and as a story for the oracle."""

import random
from dataclasses import dataclass, field
from math import prod

from stories import Told

MOST_STATES = 2500
AUTHORS = [[1, 0], [1], [0, 1]]
ENTRY = "entry"  # stands for the size of a variable that picks an author

# Each is both valid in a script and valid Python, which is how the story computes it.
FORMULAS = (
    "{a} + {b}",
    "{a} * {b}",
    "{b} + 1",
    "{a} != {b}",
    "{a} - {b} < 0",
    "({a} - {b}) * ({a} - {b})",
    "{a} + {b} if {a} > 0 else 0",
    "{a} - {b} if {a} > {b} else {b} - {a}",
    "0 if {a} == 0 else {a} if {b} == 0 else 2 + {b}",
    "{a} if {b} == 0 else 3 + {b}",
)
TESTS = ("{a} == 0", "{a}", "{a} > {b} - 1", "{a} != 1", "{a} - {b} >= 0")
# The columns to try, longest first. Every word and tag occurs in each.
CORPORA = (
    {"text": [[0, 1, 0, 0], [], [1, 1, 0]], "tags": [[1, 0], [1], []]},
    {"text": [[0, 1, 0], [], [1, 1]], "tags": [[1], [0], []]},
    {"text": [[0, 1, 0], [1]], "tags": [[1], [0]]},
    {"text": [[1, 0], [1]], "tags": [[0], [1]]},
    {"text": [[1, 0], [1]], "tags": [[0], []]},
    {"text": [[1, 0]], "tags": [[0]]},
)


@dataclass
class Node:
    name: str
    local: bool
    inputs: tuple  # their sizes
    size: int | None  # None if it emits
    group: int | None
    prior: list  # groups x outcomes


@dataclass
class Line:
    output: str
    node: Node | None = None  # with no formula either, the line picks an author
    inputs: tuple = ()
    formula: str = ""
    test: str = ""
    holds: bool = True


@dataclass
class Block:
    """A loop or, with no column, the document's own lines."""

    column: str
    sizes: dict  # of the variables in scope
    worlds: list  # every combination of their values
    lines: list = field(default_factory=list)
    unused: list = field(default_factory=list)


def _value(expression, values):
    return int(eval(expression, {"__builtins__": {}}, values))


def _is_drawn(line, values):
    return not line.test or bool(_value(line.test, values)) == line.holds


class _Builder:
    def __init__(self, seed):
        self.rng, self.nodes, self.blocks, self.features = random.Random(seed), [], [], set()
        head = self.open("")
        for _ in range(self.rng.choice([0, 0, 0, 1, 1, 2])):
            self.pick(head) if self.chance(0.15) else self.draw(head, self.some(head, 1))
        if len(self.numbers(head)) == 2 and self.chance(0.5):
            self.compute(head)
        for column in ("text", "tags")[: self.rng.choice([1, 1, 2])]:
            self.loop(self.open(column), head)

    def chance(self, p):
        return self.rng.random() < p

    def open(self, column):
        head = self.blocks[0] if self.blocks else Block("", {}, [{}])
        self.blocks.append(Block(column, dict(head.sizes), head.worlds))
        return self.blocks[-1]

    def loop(self, block, head):
        shape = self.rng.choice(["mixture", "chain", "chain", "switch", "free", "free"])
        if head.unused and self.chance(0.25):
            shape = "bare"
        if shape == "mixture":
            self.draw(block, [], local=True)
        elif shape == "chain":
            upper = self.pick(block) if self.chance(0.25) else self.draw(block, [])
            self.draw(block, [upper])
            if block.sizes[upper] != ENTRY and self.chance(0.5):
                self.compute(block, FORMULAS[-2:])
        elif shape == "switch":
            self.draw(block, self.some(block, 1))
            self.branch(block)
        for _ in range(self.rng.randint(2, 3) if shape == "free" else 0):
            self.pick(block) if self.chance(0.1) else self.draw(block, self.some(block, 2))
        if shape in ("switch", "free") and len(self.numbers(block)) > 1 and self.chance(0.7):
            self.compute(block)
        inputs = block.unused + head.unused * (block.column == "text" or shape == "bare")
        self.add(block, "word" if block.column == "text" else "tag", inputs, False, None)

    def some(self, block, most):
        names = list(block.sizes)
        return self.rng.sample(names, self.rng.randint(0, min(most, len(names))))

    def numbers(self, block):
        return [name for name, size in block.sizes.items() if size != ENTRY]

    def name(self):
        return f"v{sum(len(block.lines) for block in self.blocks)}"

    def use(self, block, names):
        for owner in block, self.blocks[0]:
            owner.unused = [name for name in owner.unused if name not in names]

    def define(self, block, line, size, options):
        block.worlds = [w | {line.output: value} for w in block.worlds for value in options(w)]
        block.sizes[line.output] = size or 1 + max(w[line.output] for w in block.worlds)
        block.lines.append(line)
        block.unused.append(line.output)
        return line.output

    def pick(self, block):
        self.features.add("entry" if block.column else "document's entry")
        return self.define(block, Line(self.name()), ENTRY, lambda _: range(2))

    def compute(self, block, formulas=FORMULAS):
        a, b = self.numbers(block)[-2:]
        formula = self.rng.choice(formulas).format(a=a, b=b)
        self.use(block, [name for name in (a, b) if name in formula])
        self.features.add("formula")
        line = Line(self.name(), formula=formula)
        self.define(block, line, None, lambda world: [_value(formula, world)])

    def branch(self, block):
        tested = block.lines[-1].output
        test = self.rng.choice(TESTS[:2] + TESTS[3:4]).format(a=tested)
        if self.chance(0.3):
            other = self.draw(block, self.some(block, 1))
            test = self.rng.choice(TESTS[2::2]).format(a=tested, b=other)
            self.use(block, [other])
        self.use(block, [tested])
        for holds in (True, False)[: self.rng.randint(1, 2)]:
            self.features.add("if" if holds else "else")
            self.draw(block, self.some(block, 1), test=test, holds=holds)

    def draw(self, block, inputs, local=None, **guard):
        local = self.chance(0.55) if local is None else local
        size = self.rng.choice([2] * 8 + [3] * 3 + [1, 9])
        return self.add(block, self.name(), inputs, local, size, **guard)

    def add(self, block, output, inputs, local, size, **guard):
        node = self.node(block, tuple(block.sizes[name] for name in inputs), local, size)
        line = Line(output, node, tuple(inputs), **guard)
        self.use(block, inputs)
        if size is None:
            return block.lines.append(line)
        self.features.add(("local" if local else "shared") + ("" if block.column else " head"))
        return self.define(
            block, line, node.size, lambda w: range(node.size if _is_drawn(line, w) else 1)
        )

    def node(self, block, inputs, local, size):
        kind = local, inputs, size is None
        alike = [n for n in self.nodes if (n.local, n.inputs, n.size is None) == kind]
        if alike and self.chance(0.7):
            node = self.rng.choice(alike)
            first = next(b for b in self.blocks if any(line.node is node for line in b.lines))
            how = "twice" if first is block else "two loops" if first.column else "head and loop"
            self.features.add("one vocabulary" if size is None else how)
            return node
        group = self.rng.randrange(len(inputs)) if inputs and self.chance(0.4) else None
        self.features |= {"grouped"} if group is not None else set()
        # An entry has one value more than there are authors, for those met after training.
        n_groups = 1 if group is None else 3 if inputs[group] == ENTRY else inputs[group]
        prior = [
            [round(self.rng.uniform(0.15, 1.2), 2) for _ in range(size or 1)]
            for _ in range(n_groups)
        ]
        self.nodes.append(Node(f"n{len(self.nodes)}", local, inputs, size, group, prior))
        return self.nodes[-1]


def _script(blocks):
    text = []
    for block in blocks:
        indent = "    " * bool(block.column)
        if block.column:
            text.append(f"for {block.lines[-1].output} in {block.column}:")
        for line in block.lines:
            if line.test:
                text.append(f"    if {line.test}:" if line.holds else "    else:")
            if node := line.node:
                inputs = ", ".join(["doc"] * node.local + list(line.inputs))
                group = "" if node.group is None else f"[{line.inputs[node.group]}]"
                size = f" : {node.size}" if node.size else ""
                body = f"{inputs} >> {node.name} | {node.name}p{group} >> {line.output}{size}"
            elif line.formula:
                body = f"{line.output} = {line.formula}"
            else:
                body = f"doc >> authors >> {line.output}"
            text.append(indent * (1 + bool(line.test)) + body.strip())
    return "\n".join(text)


def _story(blocks, columns):
    head, *loops = blocks
    vocabularies = {}
    for loop in loops:
        words = vocabularies.setdefault(loop.lines[-1].node.name, set())
        words.update(word for doc in columns[loop.column] for word in doc)

    def tell(urns, doc, lines, values, token=None):
        for line in lines:
            name, node = line.output, line.node
            if line.formula:
                values[name] = _value(line.formula, values)
            elif not node:
                values[name] = urns.entry(name, columns["authors"][doc])
            elif not _is_drawn(line, values):
                values[name] = urns.skip(name)
            else:
                given = [values[each] for each in line.inputs]
                urn = node.name, doc if node.local else None, *given
                prior = node.prior[0 if node.group is None else given[node.group]]
                if node.size:
                    values[name] = urns.draw(name, urn, prior)
                else:
                    urns.observe(token, urn, prior * len(vocabularies[node.name]))
        return values

    def story(urns):
        for doc in range(len(columns["text"])):
            once = tell(urns, doc, head.lines, {})
            for loop in loops:
                for token in columns[loop.column][doc]:
                    tell(urns, doc, loop.lines, dict(once), token)

    return story


def _n_states(blocks, columns):
    head, *loops = blocks
    return len(head.worlds) ** len(columns["text"]) * prod(
        (len(loop.worlds) // len(head.worlds)) ** sum(map(len, columns[loop.column]))
        for loop in loops
    )


def random_network(seed):
    """A network with few enough states to enumerate, and the names of the structures in it."""
    for attempt in range(1000):
        built = _Builder(1000 * seed + attempt)
        for columns in CORPORA:
            if 8 <= _n_states(built.blocks, columns) <= MOST_STATES:
                columns = columns | {"authors": AUTHORS[: len(columns["text"])]}
                priors = {f"{node.name}p": node.prior for node in built.nodes}
                story = _story(built.blocks, columns)
                return Told(_script(built.blocks), priors, columns, story), built.features
    raise AssertionError("no network was small enough")
