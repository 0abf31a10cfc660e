"""The language: what it accepts, and how it explains what it does not."""

import ast

import networks
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import topicsmith as ts
from topicsmith.api.catalogue import shipped_script
from topicsmith.compiler.fold_in import fold_in_source
from topicsmith.compiler.gibbs import gibbs_source
from topicsmith.compiler.planner import make_plan
from topicsmith.script.check import read_network
from topicsmith.script.shapes import resolve

HEAD = "for word in text:\n"
THETA = "    doc >> theta | alpha >> topic : n_topics\n"
PHI = "    topic >> phi | beta >> word\n"
TAGS = "for tag in tags:\n    doc >> theta | alpha >> other : 3\n    other >> psi | gamma >> tag"
INDEXED = HEAD + THETA + "    k = {}\n    k >> phi | beta >> word"


def plan_for(script, **sizes):
    network = read_network(script)
    from_data = {name: 9 for name, v in network.variables.items() if v.column}
    return make_plan(resolve(network, sizes, from_data))


def test_an_error_shows_where_why_and_what_to_try():
    with pytest.raises(ts.ScriptError) as caught:
        read_network(HEAD + THETA + "    topik >> phi | beta >> word", "authors.nomm")
    assert str(caught.value) == (
        "authors.nomm, line 3, column 5: `topik` is not defined.\n\n"
        "    topik >> phi | beta >> word\n"
        "    ^^^^^\n"
        "Did you mean `topic` (line 2)? Defined so far: doc, topic."
    )


@pytest.mark.parametrize(
    ("script", "line", "column", "words"),
    [
        ("", 1, 1, "no loop over `text`"),
        ("for word in text\n" + THETA + PHI, 1, 17, "expected `:`"),
        (HEAD + "    doc > theta | alpha >> topic : 2\n" + PHI, 2, 9, "expected `>>`"),
        (HEAD + "    doc >> theta | alpha >> topic\n" + PHI, 2, 29, "has no size"),
        (HEAD + "    doc >> theta >> topic : 2\n" + PHI, 2, 12, "has no prior"),
        (HEAD + "    doc >> thêta | alpha >> topic : 2\n" + PHI, 2, 14, "letters A to Z"),
        (HEAD + THETA + "    topic >> phi | beta >> wrod", 3, 28, "Did you mean `word`"),
        (HEAD + THETA + "    topic >> phi | beta >> word : 5", 3, 28, "takes its size"),
        (HEAD + THETA, 1, 5, "no node emits `word`"),
        (HEAD + PHI + THETA, 2, 5, "before line 3"),
        (HEAD + "    word >> theta | alpha >> topic : 2\n" + PHI, 2, 5, "cycle"),
        (HEAD + "    topic >> theta | alpha >> topic : 2\n" + PHI, 2, 5, "cycle"),
        (HEAD + THETA + "    doc >> eta | delta >> idle : 2\n" + PHI, 3, 27, "never used"),
        (HEAD + THETA + THETA + PHI, 3, 29, "already a variable"),
        (HEAD + THETA + PHI + PHI, 4, 28, "already a variable"),
        (HEAD + THETA + "    topic >> phi | theta >> word", 3, 20, "already a node"),
        (HEAD + THETA + "    topic >> theta | alpha >> word", 3, 14, "used differently on line 2"),
        (HEAD + THETA + "    topic >> phi | alpha >> word", 3, 14, "cannot share a prior"),
        (HEAD + THETA + "    topic >> phi | beta[doc] >> word", 3, 25, "grouped only by an input"),
        (HEAD + THETA + "    doc, topic >> phi | beta >> word", 3, 5, "cannot take `doc`"),
        (HEAD + THETA + PHI + TAGS, 5, 12, "`other` has size 3 and `topic` has size 2"),
        (HEAD + THETA + PHI + "for tag in tags:\n topic >> psi | g >> tag", 5, 2, "another loop"),
        (HEAD + THETA + "    for tag in tags:\n" + PHI, 3, 5, "cannot be nested"),
        (HEAD + THETA.replace("n_topics", "n_topics - 2") + PHI, 2, 29, "is 0"),
        (HEAD + THETA.replace("n_topics", "n_topics * 40000") + PHI, 2, 29, "1 to 65,535"),
        (HEAD + THETA.replace("n_topics", "n_topics * k") + PHI, 2, 48, "--size k=N"),
        (INDEXED.format("topic - 1"), 3, 5, "can be -1"),
        (INDEXED.format("topic * 2000000000 * 9"), 3, 5, "goes past"),
        (INDEXED.format("topic * 2000000000"), 4, 10, "would need"),
        (INDEXED.format("topic" + " + 1" * 40), 3, 135, "levels"),
        (INDEXED.format("__import__('os')"), 3, 9, "not part of the language"),
        (INDEXED.format("exec(topic)"), 3, 13, "does not belong here"),
        (HEAD + "    doc >> editors >> topic\n" + PHI, 2, 23, "no column `editors`"),
        ("#" * 30_000, 1, 1, "at most 20,000 characters"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_faults_are_located_and_explained(corpus, script, line, column, words):
    with pytest.raises(ts.ScriptError) as caught:
        ts.Model(script, {"n_topics": 2} if "n_topics" in script else {}).fit(corpus)
    assert words in str(caught.value)
    assert (caught.value.line, caught.value.column) == (line, column)


def test_spacing_comments_and_line_endings_do_not_matter():
    untidy = (
        '\ufeff# mine\r\n\r\n  model x\r\n  """One\r\n  two."""\r\n  for word in text: # each\r\n'
        "\r\n\t\t\tdoc>>theta|alpha>>topic:n_topics\r\n# note\r\n   topic>>phi|beta>>word  "
    )
    assert read_network(untidy).description == "One\ntwo."
    assert gibbs_source(plan_for(untidy, n_topics=5)) == gibbs_source(
        plan_for(networks.LDA, n_topics=9)
    )


def test_lda_is_a_four_line_script():
    assert len(shipped_script("lda").splitlines()) == 4


def test_the_range_of_an_index_is_inferred():
    shapes = resolve(
        read_network(networks.HIERARCHICAL), {"n_super": 3, "n_topics": 5}, {"word": 9}
    )
    assert shapes.sizes["source"] == 1 + 3 + 5


def test_the_planner_goes_by_structure_and_size():
    assert plan_for(networks.LDA, n_topics=256).strategies == ("dense",)
    assert plan_for(networks.LDA, n_topics=257).strategies == ("sparse",)
    assert plan_for(networks.LINKED, n_topics=20).strategies == ("dense", "dense")
    assert plan_for(networks.PACHINKO, n_super=2, n_topics=3).strategies == ("enumerate",)


def test_names_do_not_matter_even_those_of_python_or_the_kernels(corpus):
    script = (
        "for import in text:\n doc >> row | lambda >> i : range\n i >> i_state | seat >> import"
    )
    assert plan_for(script, range=5).strategies == ("dense",)
    renamed = ts.Model(script, {"range": 5}, n_sweeps=40).fit(corpus)
    assert np.array_equal(renamed.doc_topic_, ts.LDA(5, n_sweeps=40).fit(corpus).doc_topic_)


@pytest.mark.parametrize("name", networks.CASES)
def test_no_name_of_a_kernels_own_could_clash_with_a_scripts(name):
    case = networks.CASES[name]
    network = read_network(case.script)
    given_names = {*network.variables, *network.nodes, *network.size_names, "authors", "tags"}
    shapes = resolve(network, case.sizes, {n: 9 for n, v in network.variables.items() if v.column})
    source = fold_in_source(network, frozenset()) + "".join(
        gibbs_source(make_plan(shapes, s)) for s in case.strategies
    )
    names = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
    parts = [name.rsplit("_", 1) for name in names if "_" in name.strip("_")]
    roles = {role for stem, role in parts if stem in given_names}
    assert [
        f"{stem}_{role}" for stem, role in parts if role in roles and stem not in given_names
    ] == []


def test_comments_and_docstrings_never_reach_generated_code():
    script = 'model SECRET\n"""SECRET"""\n' + HEAD + THETA + "# SECRET\n" + PHI
    assert "SECRET" not in gibbs_source(plan_for(script, n_topics=2)) + fold_in_source(
        read_network(script), frozenset()
    )


_PIECES = [
    *networks.HIERARCHICAL.split(),
    *networks.EXPERTS.split(),
    "\n",
    "\n  ",
    "(",
    ")",
    "*",
    '"""',
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.data())
def test_a_mangled_script_gives_valid_code_or_our_error(data):
    words = data.draw(st.sampled_from([networks.HIERARCHICAL, networks.EXPERTS])).split(" ")
    places = [place for place, word in enumerate(words) if word]
    for _ in range(data.draw(st.integers(1, 2))):
        words[data.draw(st.sampled_from(places))] = data.draw(
            st.sampled_from(_PIECES) | st.text(max_size=3)
        )
    script = " ".join(words)
    try:
        plan = plan_for(script, **dict.fromkeys(read_network(script).size_names, 3))
    except ts.ScriptError as error:
        assert f"line {error.line}, column {error.column}" in str(error)
    else:
        assert ast.parse(gibbs_source(plan) + fold_in_source(plan.network, frozenset())).body
