"""A plain command line is read without Cyclopts, and as Cyclopts would read it."""

import pytest

from topicsmith.cli.app import app
from topicsmith.cli.commands import NAMES, find
from topicsmith.cli.plain import plain_arguments

# A line with every type of argument, and others that differ from it at the end.
FIT = ["fit", "a b.csv", "--out", "m"]
VALUES = ["7", "07", "1_0", " 2", "1e3", "0x1", "0.5", "inf", "-1", "", "None", "[1]", "dmy", "a=b"]


def is_read_plainly(name, *words):
    """Whenever it is, Cyclopts agrees."""
    if (plain := plain_arguments(find(name), words)) is None:
        return False
    theirs = app.parse_args([name, *words], exit_on_error=False, print_error=False)[1]
    for bound in plain, theirs:
        bound.apply_defaults()
    assert repr(plain.arguments) == repr(theirs.arguments)
    return True


@pytest.mark.parametrize("name", NAMES)
def test_every_option_of_a_command_is_read_alike(name):
    words, n_placed = [], 0
    for argument in app[name].assemble_argument_collection(default_parameter=app.default_parameter):
        if argument.field_info.is_positional:
            words += [f"place{(n_placed := n_placed + 1)}"]
        elif argument.is_flag() and not argument.children:
            words += [argument.name]
        elif not argument.children and argument.name != "--held-out":  # which has two types
            words += [argument.name, (argument.get_choices() or [str(len(words))])[-1]]
    assert is_read_plainly(name, *words)


@pytest.mark.parametrize("flag", ["--pool", "--sweeps", "--memory", "--size", "--date-order"])
def test_values_are_read_alike_or_left_to_cyclopts(flag):
    assert any([is_read_plainly(*FIT, flag, value) for value in VALUES])  # noqa: C419 (try all)


def test_order_repeats_and_equals_signs():
    assert is_read_plainly("fit", "--out=m", "--size", "a=1", "data", "--size=b=2", "--stem")
    assert is_read_plainly("experts", "m", "speech", "--top", "3", "recognition")
    assert is_read_plainly("topics", "m")


@pytest.mark.parametrize(
    "ending", ["--help", "-h", "--version", "more", "--out n", "--seed", "--seed x", "--sed 1"]
)
def test_help_and_mistakes_are_left_to_cyclopts(ending):
    assert not is_read_plainly(*FIT, *ending.split())
    assert not is_read_plainly(*FIT[:2])
