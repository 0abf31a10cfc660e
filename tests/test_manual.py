"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import doctest
import inspect
import os
import re
import shlex
import shutil

import pytest
from manual import PAGES, ROOT, anchors, blocks, links, names_in, section, text_of
from manual_files import write_files

import topicsmith as ts
from topicsmith.api.catalogue import CATALOGUE
from topicsmith.cli.app import app
from topicsmith.cli.commands import register

register()
COMMANDS = [name for name in app if not name.startswith("-")]
WITH_EXAMPLES = [page for page in PAGES if page != "docs/benchmarks.md" and blocks(page)]


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("manual"))
    return folder


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_the_examples_of_a_page_run_in_order(page, files, tmp_path, monkeypatch, command):
    monkeypatch.chdir(shutil.copytree(files, tmp_path, dirs_exist_ok=True))
    variables = {}
    for block in blocks(page):
        where = f"{page}:{block.line}"
        assert block.language in ("python", "pycon", "sh", "nomm", "text"), where
        if block.file:
            (tmp_path / block.file).write_text(block.code, encoding="utf-8")
        if block.language == "python":
            code = compile("\n" * block.line + block.code, ROOT / page, "exec")
            if not block.excuse:
                exec(code, variables)
        elif block.language == "pycon":
            example = doctest.DocTestParser().get_doctest(block.code, {}, page, page, block.line)
            assert doctest.DocTestRunner().run(example).failed == 0, where
        elif block.language == "nomm":
            assert ts.explain(block.code).conditionals, where
        elif block.language == "sh":
            for line in block.code.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                if not block.excuse:
                    assert program == "topicsmith", where
                    status, _, notes = command(*arguments)
                    assert status == 0, f"{where}: {line}\n{notes}"
                elif program == "topicsmith":
                    app.parse_args(arguments, exit_on_error=False)


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_links_lead_to_a_file_and_a_heading(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = os.path.normpath((ROOT / page).parent / path) if path else ROOT / page
        assert (ROOT / target).is_file(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert {
        page for page in PAGES[1:] if f"({page})" not in section("README.md", "Manual")
    } == set()


def options_of(name):
    arguments = app[name].assemble_argument_collection(default_parameter=app.default_parameter)
    return {option for argument in arguments for option in argument.names if option[:2] == "--"}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_gives_a_command_its_options(name):
    page = "docs/commands.md"
    [row] = re.findall(rf"^\| `topicsmith {name}[ `].*", text_of(page), re.MULTILINE)
    own = {word for word in names_in(row) if word[:2] == "--"} - {"--model"}
    elsewhere = names_in(section(page, name) + section(page, "Shared options"))
    assert own <= options_of(name) <= own | elsewhere


def test_the_reference_names_every_class_function_and_model():
    listed = text_of("docs/python.md") + section("docs/models.md", "Every model")
    assert set(ts.__all__) - names_in(listed) == set()
    assert {name for name in CATALOGUE if f"`{name}`" not in listed} == set()
    assert set(ts.metrics.__all__) - names_in(text_of("docs/metrics.md")) == set()


def test_the_manual_names_every_parameter_method_and_property_of_an_estimator():
    named = set().union(*(names_in(text_of(page)) for page in PAGES))
    missing = set()
    for value in (getattr(ts, name) for name in ts.__all__):
        if hasattr(value, "get_params"):
            found = inspect.getmembers(value, lambda m: callable(m) or hasattr(m, "__get__"))
            members = {name for name, _ in found if not name.startswith("_")}
            missing |= (members | inspect.signature(value).parameters.keys()) - named
    assert not missing, sorted(missing)


@pytest.mark.parametrize("page", ["docs/architecture.md", "docs/corrections.md"])
def test_the_source_files_that_are_named_exist(page):
    sources = [path for top in ("src", "tests", "benchmarks") for path in (ROOT / top).rglob("*")]
    paths = [path.as_posix() for path in sources]
    named = re.findall(r"`([\w/]+(?:\.py|/))`", text_of(page))
    assert [n for n in named if not any(p.endswith("/" + n.rstrip("/")) for p in paths)] == []
