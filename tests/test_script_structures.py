"""The language beyond plain loops: its faults are explained, and what it accepts can be run."""

import ast
import random

import pytest

import topicsmith as ts
from topicsmith.compiler.fold_in import fold_in_source
from topicsmith.engine import sampler

TEXT = "for word in text:\n"
THETA = "  doc >> theta | alpha >> topic : 3\n"
PHI = "  topic >> phi | beta >> word\n"
LDA = TEXT + THETA + PHI
SWITCH = TEXT + "  doc >> pi | gamma >> on : 2\n"
PAIRS = "for a, b in pairs(text):\n" + THETA
A, B = "  topic >> phi | beta >> a\n", "  topic >> phi | beta >> b\n"
POINTS = "for point in numbers(lat, lon):\n  doc >> eta | delta >> region : 2\n"
MU = "  region >> mu ~ gaussian >> point\n"
COPY = "for tag in tags:\n  doc >> topic >> copied\n  copied >> psi | gamma >> tag\n"
HDP = LDA.replace(": 3", ": unbounded(g)")
LABELLED = LDA.replace("alpha >> topic : 3", "alpha in tags >> topic")
LINEAR = "mean(topic) >> nu ~ linear >> lat\n"


@pytest.fixture(scope="module")
def tiny():
    return ts.Corpus.from_tokens(
        [["a", "b", "a"], [], ["c"], ["b", "c"]],
        tags=[["s", "t"], ["t"], [], ["u"]],
        authors=[["p"], ["p", "q"], ["q"], []],
        cites=[["2"], [], ["3"], []],
        lat=[1.0, 2.0, None, 0.5],
        lon=[0.0, 1.0, 2.0, 4.0],
    )


FAULTS = [
    # Loops
    ("for a, b in triples(text):\n" + THETA + A + B, 1, "no loop over `triples(...)`"),
    ("for a in pairs(text):\n" + THETA + A, 1, "for first, second in pairs(text, 15):"),
    ("for a, b in text:\n" + THETA + A + B, 1, "not well formed"),
    ("for in text:\n" + THETA + PHI, 1, "not well formed"),
    ("for a, b in pairs(text, 0):\n" + THETA + A + B, 1, "not well formed"),
    ("for a, b in pairs(text, tags):\n" + THETA + A + B, 1, "not well formed"),
    ("for a, b in pairs(3):\n" + THETA + A + B, 1, "not well formed"),
    ("for a, b in pairs():\n" + THETA + A + B, 1, "expected a name"),
    ("for a, a in pairs(text):\n" + THETA + A, 1, "already a variable"),
    (PAIRS + A, 1, "no node emits `b`"),
    (PAIRS + A + "  a >> phi | beta >> b", 4, "cycle"),
    (PAIRS + A + "  topic >> psi | gamma >> b", 4, "the same node"),
    (PAIRS + B + A, 3, "`a` before `b`"),
    ("for word in segments(text):\n" + THETA + PHI, 1, "for word, segment in segments"),
    ("for word, s in segments(text):\n" + THETA + PHI, 1, "`s` is never used"),
    ("for word, s in segments(text):\n  >> pi | gamma >> s : 2\n" + PHI, 2, "already a variable"),
    (LDA + POINTS.replace("lon", "2") + MU, 4, "not well formed"),
    (LDA + POINTS.replace("lon", "height") + MU, 6, "no column `height`"),
    (POINTS.replace("lat, lon", "text") + MU + LDA, 1, "`text` holds words"),
    (POINTS + MU, 1, "no loop over `text`"),
    # Branches
    (SWITCH + "  else:\n  " + THETA + PHI, 3, "follows no `if`"),
    (SWITCH + "  if on:\n  " + THETA + "  k = on\n  else:\n" + PHI, 6, "follows no `if`"),
    (SWITCH + "  if on:\n    if on:\n    " + THETA + PHI, 4, "inside another"),
    (SWITCH + "  if on:\n" + THETA + "  topic, on >> phi | beta >> word", 3, "nothing is indented"),
    (SWITCH + "  if on:\n  " + THETA + "  else:\n" + PHI, 5, "nothing is indented"),
    (SWITCH + "  if on:\n  else:\n  " + THETA + PHI, 3, "nothing is indented"),
    (LDA + "  if topic:\n", 4, "nothing is indented"),
    (SWITCH + "  if on:\n    topic = on + 1\n" + PHI, 4, "only a node's hidden output"),
    (SWITCH + "  if on:\n    doc >> authors >> topic\n" + PHI, 4, "only a node's hidden output"),
    (TEXT + THETA + "  if topic:\n  " + PHI, 4, "only a node's hidden output"),
    (TEXT + "  if word:\n  " + THETA + PHI, 2, "cycle"),
    (TEXT + "  if topic:\n  " + THETA + PHI, 2, "before line 3"),
    (TEXT + "  if on:\n  " + THETA + PHI, 2, "neither a variable nor a size"),
    (TEXT + "  doc >> authors >> on\n  if on:\n  " + THETA + PHI, 3, "not a number"),
    (">> pi | gamma >> on : 2\n" + TEXT + "  if on:\n  " + THETA + PHI, 4, "its own loop draws"),
    ("for word, s in segments(text):\n  if s:\n  " + THETA + PHI, 3, "its own loop draws"),
    ("if 1:\n" + LDA, 1, "outside any loop"),
    # Families
    (LDA.replace("| alpha", "~ normal"), 2, "Choose from: gaussian, logistic_normal"),
    (LDA.replace("| alpha", "~ linear"), 2, "not a family that can stand here"),
    (LDA.replace("| alpha", "~ gaussian"), 2, "only numbers"),
    (LDA.replace("| beta", "~ gaussian"), 3, "only numbers"),
    (LDA.replace("| beta", "~ logistic_normal"), 3, "`doc` as its only input"),
    (LDA.replace("| alpha", "| alpha ~ gaussian"), 2, "`~` does not belong here"),
    (LDA.replace("doc >> theta | alpha", ">> theta ~ logistic_normal"), 2, "its only input"),
    (LDA + POINTS + MU.replace("~ gaussian", "| gamma"), 6, "only numbers"),
    (LDA + POINTS + MU.replace("region", "doc, region"), 6, "cannot take `doc`"),
    # Labels
    (LDA.replace("alpha", "alpha in tags"), 2, "takes its size from the column `tags`"),
    (LABELLED.replace("tags", "themes"), 2, "no column `themes`"),
    (LABELLED.replace("doc", ""), 2, "`doc` as its only input"),
    (LDA.replace("beta", "beta in tags"), 3, "`doc` as its only input"),
    (LABELLED.replace("beta", "alpha"), 2, "cannot share its prior"),
    ("doc >> theta | alpha in tags >> topic\n" + TEXT + PHI, 1, "must be in a loop"),
    # Unbounded sizes
    (HDP.replace("(g)", ""), 2, "expected `(`"),
    (HDP.replace("(g)", "(2)"), 2, "expected a name"),
    (HDP.replace("(g)", "(alpha)"), 2, "already a prior"),
    (HDP.replace("| alpha", "~ logistic_normal"), 2, "needs a plain prior"),
    (HDP.replace("beta", "beta[topic]"), 2, "is unbounded"),
    (HDP.replace(PHI, "  k = topic + 1\n  k >> phi | beta >> word"), 2, "is unbounded"),
    (HDP + "for tag in tags:\n  >> pi | c >> k : 2\n  k >> phi | beta >> tag", 2, "is unbounded"),
    (LDA.replace(">> word", ">> word : unbounded(g)"), 3, "takes its size"),
    (">> pi | alpha >> topic : unbounded(g)\n" + TEXT + PHI, 1, "must be in a loop"),
    (
        HDP + "for tag in tags:\n  doc >> pi | c >> k : unbounded(h)\n  k >> psi | d >> tag",
        5,
        "only one unbounded",
    ),
    # Responses
    (LDA + LINEAR.replace("mean", "sum"), 4, "Write `mean(topic)`"),
    (LDA + LINEAR.replace("topic", "word"), 4, "not a hidden variable"),
    (LDA + LINEAR.replace("linear", "gaussian"), 4, "Choose from: linear, softmax, links"),
    (LDA + LINEAR.replace("nu", "theta"), 4, "already a node"),
    (LDA + LINEAR.replace("lat", "stars"), 4, "no column `stars`"),
    (LDA + LINEAR + LINEAR, 5, "already a response"),
    (LDA + "  " + LINEAR, 4, "in a loop"),
    (HDP + LINEAR, 4, "must be drawn in a loop by"),
    (">> pi | alpha >> topic : 2\n" + TEXT + PHI + LINEAR, 4, "must be drawn in a loop by"),
    # Copies
    (HDP + COPY, 5, "must be drawn in a loop by"),
    (LDA.replace("doc", "") + COPY, 5, "must be drawn in a loop by"),
    (LDA + COPY.replace(">> copied", ">> copied : 3"), 5, "with no size"),
    (COPY + LDA, 2, "no column `topic`"),
    (LDA + COPY.replace("copied >>", "doc >> topic >> again\n  again, copied >>"), 5, "one line"),
    (LDA + POINTS.replace("eta | delta >> region : 2", "topic >> region") + MU, 5, "plain loop"),
    # Lines for the whole document
    (LDA + ">> pi | gamma >> style : 2", 4, "outside any loop"),
    (">> pi | gamma >> style : 2\n" + LDA, 1, "never used"),
    (">> pi | gamma >> topic : 2\n" + LDA, 3, "already a variable"),
    ("topic >> pi | gamma >> style : 2\n" + LDA, 1, "`topic` is not defined"),
    (">> pi | gamma >> style\n" + LDA, 1, "has no size"),
]


@pytest.mark.parametrize(
    ("script", "line", "words"), FAULTS, ids=[f"{n} {fault[2]}" for n, fault in enumerate(FAULTS)]
)
def test_faults_are_located_and_explained(tiny, script, line, words):
    with pytest.raises(ts.ScriptError) as caught:
        ts.Model(script, n_sweeps=1).fit(tiny)
    assert words in str(caught.value)
    assert caught.value.line == line


def odd_script(seed):
    """Lines that are each plausible, combined with no thought for whether they go together."""
    rng, lines, hidden = random.Random(seed), [], []

    def some(names, most):
        return rng.sample(names, rng.randint(0, min(most, len(names))))

    def body(scope, indent, n_lines):
        unused = []
        for _ in range(n_lines):
            name, kind = f"v{len(lines)}", rng.random()
            inputs = some(scope, 2) if rng.random() < 0.4 else []
            if kind < 0.15:
                inputs, line = [], f"doc >> {rng.choice(['authors', 'tags', *hidden])} >> {name}"
            elif kind < 0.25:
                inputs = inputs[:1]
                line = f"{name} = {' + '.join([*inputs, '1'])}"
            else:
                ending = rng.choice(
                    [f"| p{name} >> {name} : {size}" for size in (1, 2, 2, 3)]
                    + [f"| p{name} in tags >> {name}", f"| p{name} >> {name} : unbounded(g)"]
                    + [f"~ logistic_normal >> {name} : 2"]
                    + [f"| p{name}[{group}] >> {name} : 2" for group in inputs]
                )
                local = ["doc"] * (rng.random() < 0.8)
                line = f"{', '.join(local + inputs)} >> n{name} {ending}"
                if hidden and rng.random() < 0.2:  # an earlier node again
                    earlier = next(x for x in lines if f">> n{hidden[-1]} " in x).strip()
                    line = earlier.replace(f">> {hidden[-1]}", f">> {name}")
                    inputs = []
                else:
                    hidden.append(name)
                if indent and rng.random() < 0.15:
                    lines.append(f"  if {rng.choice([*scope, '0', '1'])}:")
                    line = "  " + line
            lines.append(indent + line)
            unused = [*(each for each in unused if each not in inputs), name]
            scope.append(name)
        return unused

    once = []
    waiting = body(once, "", rng.choice([0, 0, 1, 2]))
    columns = ["text", *some(["tags", "text", "lat", "lat, lon"], 2)]
    for n, column in enumerate(rng.sample(columns, len(columns))):
        form = "numbers" if "lat" in column else rng.choice(["", "", "", "pairs", "segments"])
        names = [f"w{n}", f"x{n}"][: 2 if form in ("pairs", "segments") else 1]
        lines.append(f"for {', '.join(names)} in {f'{form}({column})' if form else column}:")
        given = names[1:] if form == "segments" else []
        inputs = body(once + given, "  ", rng.choice([0, 1, 1, 1, 2, 3])) + given
        if rng.random() < 0.7:
            inputs, waiting = inputs + waiting, []
        for name in names[: len(names) - len(given)]:
            m = rng.choice([n] * 9 + [0])
            node = f"mu{m} ~ gaussian" if form == "numbers" else f"phi{m} | beta{m}"
            lines.append(f"  {', '.join(inputs)} >> {node} >> {name}")
    for n, family in enumerate(some(["linear >> lat", "softmax >> lon", "links >> cites"], 1)):
        lines += [f"mean({name}) >> eta{n} ~ {family}" for name in some(hidden, 1)]
    return "\n".join(lines)


def _dry_kernels(source, _purpose):
    """Kernels that do nothing, but insist on valid source and on every argument."""
    functions = (node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef))
    wanted = {node.name: {argument.arg for argument in node.args.args} for node in functions}

    def call(name, arguments, **more):
        assert not wanted[name] - arguments.keys() - more.keys()
        if name.endswith("_histogram"):
            arguments["small"][1] = 1  # a count of one, since no counts at all cannot occur
        return 0

    return call


@pytest.mark.parametrize("seeds", [range(n, n + 200) for n in range(0, 600, 200)], ids=str)
def test_an_odd_script_gives_valid_kernels_or_our_error(monkeypatch, tiny, seeds):
    monkeypatch.setattr(sampler, "load_kernels", _dry_kernels)
    n_accepted = 0
    for script in map(odd_script, seeds):
        try:
            for strategy in "auto", "enumerate", "independent", "sparse":
                model = ts.Model(script, n_sweeps=1, strategy=strategy).fit(tiny)
            assert ast.parse(fold_in_source(model._fit.encoding.network, frozenset())).body
            n_accepted += 1
        except ts.ScriptError as error:
            assert 1 <= error.line <= len(script.splitlines())
        except Exception as error:
            error.add_note(script)
            raise
    assert n_accepted > len(seeds) / 10
