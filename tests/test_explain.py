import json
import os
import re
import subprocess
import sys
from collections import Counter
from importlib.resources import files
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest
from networks import CASES, LDA
from oracle import joint, slots
from shipped import SCRIPTED

import topicsmith as ts
from topicsmith.api.catalogue import shipped_script
from topicsmith.compiler.fold_in import fold_in_source
from topicsmith.compiler.gibbs import gibbs_source
from topicsmith.compiler.planner import make_plan
from topicsmith.script.check import read_network
from topicsmith.script.expression import evaluate

SCRIPTS = sorted(
    path.name.removesuffix(".nomm") for path in (files("topicsmith.api") / "scripts").iterdir()
)
SVG = "{http://www.w3.org/2000/svg}"
WORD = "(n_phi[topic, word] + beta) / (n_phi[topic, ·] + |word| beta)"
TOPIC = "(n_theta[doc, topic] + alpha[topic])"


def factors(formula):
    return [factor.text for factor in formula.factors]


def shipped(name):
    return ts.explain(shipped_script(name))


def test_lda():
    lda = ts.explain("lda")
    assert str(lda.conditionals[0]) == f"p(topic | rest) ∝ {TOPIC}\n                × {WORD}"
    assert [factor.latex for factor in lda.conditionals[0].factors] == [
        r"\left(n^{\theta}_{\mathit{doc}, \mathit{topic}} + \alpha_{\mathit{topic}}\right)",
        r"\frac{n^{\phi}_{\mathit{topic}, \mathit{word}} + \beta}"
        r"{n^{\phi}_{\mathit{topic}, \cdot} + |\mathit{word}|\,\beta}",
    ]
    assert [formula.text for formula in lda.likelihoods] == [
        "p(word | doc) = Σ_{topic} theta[doc, topic] × phi[topic, word]",
        "p(data | doc) = Π_{word} p(word | doc)",
    ]
    assert lda.story.endswith(
        "   2. For each word in text:\n"
        "      1. Draw topic, one of n_topics values, from theta[doc].\n"
        "      2. Draw word from phi[topic], and observe it."
    )


def test_a_variable_of_the_document_has_rising_factorials():
    mixture = ts.explain("mixture")
    (conditional,) = mixture.conditionals
    assert factors(conditional) == [
        "(n_pi[topic] + alpha[topic])",
        "(Π_{word′} rising(n_phi[topic, word′] + beta, m_phi[topic, word′]))"
        " / rising(n_phi[topic, ·] + |word| beta, m_phi[topic, ·])",
    ]
    assert mixture.likelihoods[-1].text == (
        "p(data | doc) = Σ_{topic} pi[topic] × (Π_{word} p(word | doc, topic))"
    )


def test_rising_factorials_run_over_the_inputs_that_differ_between_tokens():
    script = ">> pi | gamma >> kind : 2" + LDA.replace("topic >> phi", "kind, topic >> phi")
    assert factors(ts.explain(script).conditionals[0])[1] == (
        "(Π_{topic′} (Π_{word′} rising(n_phi[kind, topic′, word′] + beta, "
        "m_phi[kind, topic′, word′])) / rising(n_phi[kind, topic′, ·] + |word| beta, "
        "m_phi[kind, topic′, ·]))"
    )


def test_the_second_word_of_a_pair_sees_the_first():
    assert factors(ts.explain("biterm").conditionals[0]) == [
        "(n_theta[topic] + alpha[topic])",
        "(n_phi[topic, first] + beta) / (n_phi[topic, ·] + |first| beta)",
        "(n_phi[topic, second] + [first = second] + beta) / (n_phi[topic, ·] + 1 + |second| beta)",
    ]


STRUCTURES = {
    "hdp": "(n_theta[doc, topic] + alpha weight_theta[topic])",
    "labeled-lda": f"[topic ∈ tags[doc]] {TOPIC}",
    "correlated-topics": "theta[doc, topic]",
    "gaussian-topics": "Normal(point | mu[point_topic], var_mu[point_topic])",
    "correspondence-lda": "(Π_{topic′} (mean_topic[doc, topic′])^copies_topic[doc, topic′])",
    "supervised-lda": "Normal(label[doc] | dot(eta, mean_topic[doc]), var_eta)",
    "supervised-lda-classes": "exp(dot(eta[label[doc]], mean_topic[doc]))"
    " / Σ_{label′} exp(dot(eta[label′], mean_topic[doc]))",
    "relational-topics": "(Π_{doc′ ∈ linked[doc]} exp(intercept_eta + Σ_{topic′} eta[topic′]"
    " × mean_topic[doc, topic′] × mean_topic[doc′, topic′]))",
    # The total of a draw that may not happen is not a constant.
    "background-lda": f"({TOPIC} / (n_theta[doc, ·] + alpha[·]) if topical = 1, else [topic = 0])",
    "multi-grain-lda": "((n_theta_local[doc, window, aspect] + alpha_local[aspect])"
    " / (n_theta_local[doc, window, ·] + alpha_local[·]) if grain ≠ 0, else [aspect = 0])",
}


@pytest.mark.parametrize("name", STRUCTURES)
def test_each_structure_has_its_factor(name):
    assert STRUCTURES[name] in [f for c in shipped(name).conditionals for f in factors(c)]


def test_a_copied_variable_is_summed_out_for_the_whole_document():
    assert [formula.text for formula in ts.explain("correspondence-lda").likelihoods][:2] == [
        "p(word, topic | doc) = theta[doc, topic] × phi[topic, word]",
        "p(tag | doc, every topic) = Σ_{tag_topic} mean_topic[doc, tag_topic]"
        " × psi[tag_topic, tag]",
    ]


def as_python(formula):
    """A printed conditional of Dirichlet nodes, as an expression."""
    text = " * ".join(factors(formula)).replace("·", "...").replace(" = ", " == ")
    text = re.sub(r"\|(\w+)\| ", r"size['\1'] * ", text.replace("∈", "in"))
    return re.sub(r"(?<!\w)\[((?:[^][]|\[\w+\])*)\]", r"int(\1)", text)


def counted(cells):
    """A table in which `...` sums over the last index."""
    table = Counter()
    for (*component, outcome), amount in cells:
        for last in (outcome, ...):
            table[(*component, last) if component else last] += amount
    return table


@pytest.mark.parametrize("name", CASES)
def test_printed_conditionals_evaluate_to_the_exact_ones(name):
    case, rng = CASES[name], np.random.default_rng(0)
    network, places = read_network(case.script), slots(case)
    loops = {loop.column: loop for loop in network.loops}
    formulas = dict(zip(loops, ts.explain(case.model()).conditionals, strict=True))
    constants = case.columns | case.sizes | {"size": {}}
    for node in network.nodes.values():
        prior = np.array(case.priors[node.prior])
        if not node.emits and prior.ndim == 0:
            prior = np.full(case.sizes["n_topics"], prior)
        constants[node.prior] = prior.squeeze() if node.emits else counted(np.ndenumerate(prior))
        words = [w for x, _ in network.uses(node) for doc in case.columns[x.column] for w in doc]
        constants["size"] |= {draw.output: max(words) + 1 for _, draw in network.uses(node)}

    def variables(token, state):
        column, doc, position = token
        known = {"doc": doc, loops[column].name: case.columns[column][doc][position]}
        known |= {place[3]: v for place, v in zip(places, state, strict=True) if place[:3] == token}
        for variable in loops[column].variables:
            if variable.name not in known:
                known[variable.name] = int(evaluate(variable.expression, known | case.sizes))
        return known

    tokens = list(dict.fromkeys(place[:3] for place in places))
    for token in tokens * 3:
        state = [int(rng.choice(place[-1])) for place in places]
        cells = {f"n_{node}": [] for node in network.nodes}
        for other in set(tokens) - {token}:
            known = variables(other, state)
            for draw in loops[other[0]].draws:
                indices = ["doc"] * draw.node.local + [*draw.inputs, draw.output]
                cells[f"n_{draw.node.name}"].append(([known[index] for index in indices], 1))
        tables = {table: counted(found) for table, found in cells.items()}
        options = [p[-1] if p[:3] == token else [v] for p, v in zip(places, state, strict=True)]
        ratios = [
            eval(as_python(formulas[token[0]]), constants | tables | variables(token, trial))
            / joint(case, trial)
            for trial in product(*options)
        ]
        np.testing.assert_allclose(ratios, np.mean(ratios), rtol=1e-9)


@pytest.mark.parametrize("name", SCRIPTS)
def test_every_shipped_script_is_drawn_and_described(name):
    explanation, network = shipped(name), read_network(shipped_script(name))
    svg = ElementTree.fromstring(explanation.svg)
    shown = set(re.findall(r"\w+", " ".join(text.text for text in svg.iter(f"{SVG}text"))))
    names = {*network.nodes, *network.prior_names, *network.variables}
    names |= {part for response in network.responses for part in (response.node, response.column)}
    assert names <= shown
    assert names <= set(re.findall(r"\w+", explanation.story))

    left, top, width, height = map(int, svg.get("viewBox").split())
    boxes = [rect for rect in svg.iter(f"{SVG}rect") if rect.get("class")]
    for box in boxes:
        x, y, across, down = (int(box.get(key)) for key in ("x", "y", "width", "height"))
        assert left < x < x + across < left + width
        assert top < y  # below the box before it
        top = y + down
    assert top < height
    n_observed = sum(len(loop.given) for loop in network.loops) + len(network.responses)
    assert [box.get("class") for box in boxes].count("observed") == n_observed

    latex = explanation.latex
    assert latex.isascii()
    for opening, closing in (("{", "}"), (r"\left(", r"\right)"), (r"\begin", r"\end")):
        assert latex.count(opening) == latex.count(closing)
    compile(explanation.gibbs_source + explanation.fold_in_source, name, "exec")


def test_every_scripted_name_in_the_catalogue_has_its_own_script():
    assert len({ts.explain(name).name for name in SCRIPTED}) == len(SCRIPTED)


def test_a_docstring_stays_text():
    docstring = "</desc><b>bold</b> & \\input{x} 5% \x1b[31m"
    explanation = ts.explain(f'"""{docstring}"""{LDA}')
    described = ElementTree.fromstring(explanation.svg).find(f"{SVG}desc")
    assert described.text == docstring.replace("\x1b", "")
    assert "<b>" not in explanation._repr_html_()
    assert explanation.svg in explanation._repr_html_()
    assert r"\& \textbackslash{}input\{x\} 5\%" in explanation.latex
    assert "\x1b" not in str(explanation)


def test_the_plan_follows_the_sizes_and_the_strategy():
    (few,), many = ts.explain("lda", n_topics=16).plan, ts.explain(ts.LDA(1000))
    assert (few.strategy, few.cost, set(few.alternatives)) == ("dense", 2, {"sparse", "enumerate"})
    assert (many.plan[0].strategy, many.tables[1].n_bytes) == ("sparse", None)
    assert ts.explain(ts.LDA(strategy="enumerate")).plan[0].strategy == "enumerate"
    assert ts.explain("lda", n_topics=16).tables[1].n_bytes == 4 * 10_001 * 16


def test_placeholders_are_stated():
    explanation = ts.explain(CASES["hierarchical"].script, n_topics=7)
    assert explanation.placeholders == ("10,000 different values in text", "n_super = 10")
    assert "Placeholders" in str(explanation)
    assert explanation.sizes["source"] == 1 + 10 + 7


def test_a_saved_model_has_its_real_sizes_and_source(model, tmp_path):
    model.save(tmp_path / "saved")
    explanation = ts.explain(tmp_path / "saved")
    assert (explanation.tables[1].components, explanation.tables[1].outcomes) == (3, 24)
    assert "Placeholders" not in str(explanation)
    plan = make_plan(model._fit.estimates.shapes)
    assert explanation.gibbs_source == gibbs_source(plan)
    assert explanation.fold_in_source == fold_in_source(plan.network, frozenset())
    with pytest.raises(ts.TopicsmithError, match="its own sizes"):
        ts.explain(model, n_topics=5)


def test_nothing_is_compiled(model, tmp_path):
    model.save(tmp_path / "saved.topics")
    program = (
        "import sys, topicsmith as ts\n"
        "ts.explain('pachinko').files(), ts.explain('saved.topics').files()\n"
        "assert not {'numba', 'llvmlite'} & set(sys.modules)"
    )
    environment = os.environ | {"TOPICSMITH_CACHE": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path, env=environment)


def test_the_command_prints_and_writes_each_form(command, tmp_path):
    expected = ts.explain("pachinko", n_topics=9, sizes={"n_super": 2})
    arguments = "explain", "pachinko", "--topics", 9, "--size", "n_super=2"
    assert command(*arguments) == (0, f"{expected}\n", "")
    assert command(*arguments, "--latex")[1] == expected.latex
    assert expected.gibbs_source in command(*arguments, "--source")[1]
    assert json.loads(command(*arguments, "--json")[1])["sizes"]["upper"] == 2

    folder, svg = tmp_path / "new" / "parts", tmp_path / "network.svg"
    assert command(*arguments, "--out", folder, "--svg", svg, "--quiet")[::2] == (0, "")
    assert svg.read_text(encoding="utf-8") == expected.svg
    assert {p.name: p.read_text(encoding="utf-8") for p in folder.iterdir()} == expected.files()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("pachinco", "Did you mean `pachinko`?"),
        ("missing.nomm", "Cannot read missing.nomm"),
        ("missing.topics", "Cannot read the model"),
        ("notes.txt", "is not a topicsmith model"),
        ("broken.nomm", "broken.nomm, line 4"),
        ("hdp --topics 5", "no size `n_topics`"),
        ("lda --topics 0", "1 or more"),
        ("lda --topics 70000", "1 to 65,535"),
        ("lda --size n_topic=3", "Did you mean `n_topics`?"),
        ("lda --latex --json", "Choose one"),
        ("lda --svg notes.txt", "must end in .svg"),
        ("lda --svg nowhere/a.svg", "does not exist"),
        ("lda --out notes.txt", "it is a file, not a folder"),
    ],
)
def test_a_mistake_is_one_message(command, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("kept")
    (tmp_path / "broken.nomm").write_text(LDA.replace("topic >> phi", "topik >> phi"))
    status, printed, error = command("explain", *arguments.split())
    assert (status, printed) == (1, "")
    assert message in error
    assert (tmp_path / "notes.txt").read_text() == "kept"


@pytest.mark.parametrize("wrong", [None, 3, ts.LDA])
def test_only_models_are_explained(wrong):
    with pytest.raises(ts.TopicsmithError, match="explain takes"):
        ts.explain(wrong)
