"""Generated kernels read like code that a person wrote, and tidying them changes no meaning."""

import ast
import re

import pytest
from shipped import SCRIPTED

import topicsmith as ts
from topicsmith.compiler import writer
from topicsmith.compiler.fold_in import fold_in_source
from topicsmith.compiler.gibbs import gibbs_source
from topicsmith.compiler.likelihood import likelihood_source
from topicsmith.compiler.tidying import LINE_LENGTH, without_unread
from topicsmith.compiler.variational import variational_source
from topicsmith.engine.methods import not_conjugate


def sources(plan):
    """Written afresh, past the generators' caches."""
    network = plan.network
    found = [gibbs_source.__wrapped__(plan), fold_in_source.__wrapped__(network, frozenset())]
    if not not_conjugate(network):
        found += [variational_source.__wrapped__(plan, collapsed) for collapsed in (True, False)]
    is_exact = not any(draw.node.local for draw in network.text_loop.draws)
    methods = [] if network.rate_node else ["exact"] if is_exact else ["ais", "smc"]
    return found + [likelihood_source.__wrapped__(network, method) for method in methods]


@pytest.mark.parametrize("name", SCRIPTED)
def test_lines_are_short_and_mean_what_they_would_unbroken(name, monkeypatch):
    plan = ts.explain(name)._plan
    tidy = sources(plan)
    monkeypatch.setattr(writer, "laid_out", str)
    for source, unbroken in zip(tidy, sources(plan), strict=True):
        assert max(map(len, source.splitlines())) <= LINE_LENGTH
        assert not re.search(r"span\(|row\(\w+_(counts|prior), 0,", source)
        assert ast.dump(ast.parse(source)) == ast.dump(ast.parse(unbroken))


def test_only_what_is_never_read_is_dropped():
    body = ["a = row(table, i, width)", "b = a[0]", "n = weigh(c)", "if c:", "    d = 1", "c = 2"]
    assert without_unread(body) == ["weigh(c)", "if c:", "    pass", "c = 2"]
