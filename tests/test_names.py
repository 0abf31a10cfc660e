"""Author lists as people really have them."""

import polars as pl
import pytest

import topicsmith as ts

BOTH = ["Ann Lee", "Bo Chen"]
INVERTED = ["Lee, Ann", "Chen, Bo"]


def entries(cells, column="authors", known=()):
    corpus = ts.Corpus.from_tokens([["x"]] * len(cells), **{column: cells})
    return ts.Corpus._whole(corpus.entries(column, corpus.tokenizer, known)).token_lists()


@pytest.mark.parametrize(
    ("cell", "people"),
    [
        ("Ann Lee; Bo Chen", BOTH),
        ("Ann Lee|Bo Chen|", BOTH),
        ("Ann Lee, Bo Chen", BOTH),
        ("Ann Lee and Bo Chen", BOTH),
        ("Ann Lee &amp; Bo Chen", BOTH),
        (" Ann\u00a0 Lee ;; Bo Chen\u200b", BOTH),
        ("Ann Lee\r\nBo Chen", BOTH),
        ("Ann Lee, Bo\nChen", BOTH),
        ("Lee, Ann\nChen, Bo\n", INVERTED),
        ("Ann\nLee and\nBo Chen", BOTH),
        ("Ann Lee, Bo Chen et al.", BOTH),
        ("Ann Lee, Bo Chen, and Cy Anderson", [*BOTH, "Cy Anderson"]),
        ("Lee, Ann", ["Lee, Ann"]),
        ("Lee, Ann; Chen, Bo", INVERTED),
        ("Lee, Ann and Chen, Bo and others", INVERTED),
        ("Lee, Ann, Chen, Bo", INVERTED),
        ("Lee, A. B., Chen, B., & Diaz, C.", ["Lee, A. B.", "Chen, B.", "Diaz, C."]),
        ("Lee A., Chen B.", ["Lee A.", "Chen B."]),
        ("van der Berg, Anna Maria", ["van der Berg, Anna Maria"]),
        ("Diaz Ruiz, Ana Sol; Lee, Ann", ["Diaz Ruiz, Ana Sol", "Lee, Ann"]),
        ("Al Roe, Jr., Bo Chen", ["Al Roe, Jr.", "Bo Chen"]),
        ('["Ann Lee", "Bo Chen"]', BOTH),
        ("['Lee, Ann', 'Chen, Bo']", INVERTED),
        ("['Ann Lee' 'Bo Chen']", BOTH),
        ('[{"name": "Ann Lee", "id": 7}, {"given": "Bo", "family": "Chen"}]', BOTH),
        ("[]", []),
        (" ", []),
        (["Lee, Ann", " Chen, Bo", None, ""], INVERTED),
        ([{"name": "Ann Lee"}, {"name": "Bo Chen"}], BOTH),
    ],
)
def test_one_list(cell, people):
    assert entries([cell]) == [people]


def test_the_rest_of_the_column_settles_a_comma():
    assert entries(["ann, bo", "ann", "bo"])[0] == ["ann", "bo"]
    assert entries(["Diaz Ruiz, Ana Sol", "Lee, Ann", "Chen, Bo"])[0] == ["Diaz Ruiz, Ana Sol"]
    assert entries(["Diaz Ruiz, Ana Sol", "Ann Lee"])[0] == ["Diaz Ruiz", "Ana Sol"]


def test_a_person_has_their_commonest_spelling():
    cells = ["ANN LEE", "Ann Lee", "ann  lee", "Ann Lee", "Jose\u0301 Paz", "josé paz"]
    found = entries(cells)
    assert found[:4] == [["Ann Lee"]] * 4
    assert found[4] == found[5]
    assert entries([["Lee,Ann"], ["lee , ann"], ["Lee, Ann"], ["Lee, Ann"]]) == [["Lee, Ann"]] * 4


def test_a_known_spelling_wins():
    assert entries(["ANN LEE; Bo Chen"], known=["Ann Lee"]) == [BOTH]
    assert entries(["ann", "Ann"], known=["Ann", "ann"]) == [["ann"], ["Ann"]]


def test_only_authors_and_tags_are_respelt():
    cells = ["Speech, Q and A", "speech ; Q and A.", "Speech"]
    assert entries([*cells, "Q and A"], "tags")[:3] == [["Speech", "Q and A"]] * 2 + [["Speech"]]
    assert entries(["a; A"], "cites") == [["a", "A"]]


def test_list_columns_of_a_frame():
    assert entries(pl.Series([[{"name": "Ann Lee"}], None])) == [["Ann Lee"], []]
    with pytest.raises(ts.DataError, match="not of names"):
        entries(pl.Series([[["Ann"]]]))
