"""Whatever is done to a script's text, it is explained or refused with a place."""

import ast
import random
from importlib.resources import files

import pytest

import topicsmith as ts
from topicsmith.script.check import read_network
from topicsmith.script.syntax import MAX_CHARACTERS

SCRIPTS = {
    path.name: path.read_text("utf-8") for path in (files("topicsmith.api") / "scripts").iterdir()
}
ODD = [*"\0\t\r\f\v\x85\u2028\ufeff\ud800é９#\"'\\()[]|~:,=<>*-09", "9" * 11, '"""', "\n", "\n    "]


def mutated(text, rng):
    other = SCRIPTS[rng.choice(sorted(SCRIPTS))]
    for _ in range(rng.randint(1, 2)):
        # Characters, words or lines.
        joint = rng.choice(["", " ", "\n"])
        parts, spare = (t.split(joint) if joint else list(t) for t in (text, other))
        at = rng.randrange(len(parts))
        choices = [], [rng.choice(ODD)], [rng.choice(spare)], [rng.choice(parts)], [parts[at]] * 40
        parts[at : at + rng.randint(0, 1)] = rng.choice(choices)
        text = joint.join(parts)
    return text + "\n"


def is_accepted(script):
    try:
        sizes = dict.fromkeys(read_network(script).size_names, 3)
        parts = ts.explain(ts.Model(script, sizes)).files()
    except ts.ScriptError as error:
        assert f"line {error.line}, column {error.column}" in str(error)
        return False
    except Exception as error:
        error.add_note(ascii(script))
        raise
    assert ast.parse(parts["gibbs.py"] + parts["fold_in.py"]).body
    return True


def test_a_mutated_script_is_explained_or_refused():
    outcomes = [
        is_accepted(mutated(text, random.Random(f"{name} {seed}")))
        for name, text in SCRIPTS.items()
        for seed in range(15)
    ]
    assert 0.1 < sum(outcomes) / len(outcomes) < 0.9


@pytest.mark.parametrize(
    "piece", ["(", "\n ", "\n#", '"""', '"', "1+", "a,", "1 if 1 else ", "at_most "]
)
def test_the_longest_run_of_one_piece_is_refused(piece):
    assert not is_accepted("x = " + piece * ((MAX_CHARACTERS - 9) // len(piece)) + "\n")
