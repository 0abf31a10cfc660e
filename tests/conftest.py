import pytest
from planted import planted

import topicsmith as ts
from topicsmith.cli import main

THEMES = {
    "fruit": "apple banana cherry grape lemon mango peach plum",
    "pets": "cat dog hamster kitten parrot puppy rabbit turtle",
    "space": "comet galaxy moon nebula orbit planet rocket star",
}


@pytest.fixture(scope="session")
def corpus():
    return planted()[0]


@pytest.fixture(scope="session")
def texts():
    """Sixty short texts; number n is on theme n % 3."""
    themes = [words.split() for words in THEMES.values()]
    return ["The " + " and ".join((themes[n % 3] * 2)[n % 8 :][:6]) + "." for n in range(60)]


@pytest.fixture(scope="session")
def model(texts):
    return ts.LDA(3).fit(texts)


@pytest.fixture
def command(capsys):
    """Run the command in this process, giving (exit status, standard output, standard error)."""

    def run(*arguments):
        capsys.readouterr()
        status, message = 0, ""
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status, message = (1, stop.code) if isinstance(stop.code, str) else (stop.code, "")
        captured = capsys.readouterr()
        return status, captured.out, captured.err + message

    return run
