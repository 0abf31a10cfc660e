"""Expert search, its evidence, tags, and queries over the community."""

import json
import pickle
from collections import Counter
from itertools import combinations
from math import log

import networkx as nx
import numpy as np
import polars as pl
import pytest
from conftest import THEMES

import topicsmith as ts
from topicsmith.experts import coauthors, ranking
from topicsmith.experts.asking import Asking
from topicsmith.experts.marks import marks_in
from topicsmith.experts.tables import Table
from topicsmith.storage.archive import read_archive, write_archive

PEOPLE = {
    "fruit": ["Ann Lee", "Abe Roy", "Amy Paz"],
    "pets": ["Bo Chen", "Bea Kim", "Ben Ode"],
    "space": ["Cy Diaz", "Cat Fox", "Cal Ito"],
}
RARE, UNTAGGED, ANONYMOUS, EMPTY = range(120, 124)


@pytest.fixture(scope="module")
def papers():
    rng, rows = np.random.default_rng(0), []
    for n in range(120):
        theme = list(THEMES)[n % 3]
        authors = rng.choice(PEOPLE[theme], 1 + n % 2, replace=False).tolist()
        text = " ".join(rng.choice(THEMES[theme].split(), 20))
        rows.append((text, f"On the {text.split()[0]}", "; ".join(authors), theme * (n % 4 > 0)))
    rows += [
        ("apple durian lemon plum grape", "A thorny \x1b[2J one", "AMY  PAZ", "fruit"),
        ("comet galaxy moon nebula orbit planet rocket " * 3, "Skies", "Uma Vale", ""),
        ("cat dog axolotl", "Unsigned", "", "pets"),
        ("", "", "Ed Void", ""),
    ]
    table = pl.DataFrame(rows, ["text", "title", "authors", "tags"], orient="row")
    return table.with_columns(id=pl.format("p{}", pl.int_range(pl.len())))


@pytest.fixture(scope="module")
def lab(papers):
    return ts.ExpertTagTopic(3).fit(papers)


@pytest.fixture(scope="module")
def saved(lab, tmp_path_factory):
    path = tmp_path_factory.mktemp("experts") / "lab.topics"
    lab.save(path)
    return path


def names(table):
    return table["author"].to_list()


def topic_of(model, word):
    return int(model.topic_word_[:, model.vocabulary_.index(word)].argmax())


def people_of(papers):
    return [[n.title() for n in " ".join(c.split()).split("; ") if n] for c in papers["authors"]]


def test_only_those_who_match_are_named(lab):
    found = lab.experts("Kitten and puppy")
    assert found.columns == ["author", "score", "evidence"]
    assert sorted(names(found)) == sorted(PEOPLE["pets"])
    assert found["score"].is_sorted(descending=True)
    assert names(lab.experts("kitten puppy", top=2)) == names(found)[:2]


def test_a_word_too_rare_for_the_topics_counts(lab):
    assert "durian" not in lab.vocabulary_
    assert names(lab.experts("durian")) == ["Amy Paz"]
    assert names(lab.experts("thorny")) == ["Amy Paz"]  # only in a title
    with pytest.raises(ts.DataError, match="default method"):
        lab.experts("durian", method="topics")


def test_numbers_mentions_and_hashtags_are_found_and_private_details_are_not_kept(papers):
    posts = {
        "Di Ray": "@SkyAir comet 737, 12 x9 5 2019 @SKYAIR &#39;",
        "Flo Sun": "#Nebulosa moon http://a.org/88 77@mail.org 555-123-4567 4111 1111 1111 1111",
    }
    more = pl.DataFrame({"text": posts.values(), "authors": posts.keys()})
    model = ts.AuthorTopic(3, n_sweeps=20).fit(pl.concat([papers["text", "authors"], more]))
    for query, author in [("737", "Di Ray"), ("@skyAIR", "Di Ray"), ("nebulosa", "Flo Sun")]:
        assert names(model.experts(query)) == [author]
    assert names(model.experts("#durian")) == ["Amy Paz"]
    marks = [name for name in model._index.text.names if not name[0].isalpha()]
    assert sorted(marks) == ["#nebulosa", "12", "737", "@skyair"]
    assert [*map(marks_in, posts.values())] == [["@skyair", "737", "12", "@skyair"], []]
    assert "@skyair" not in model.report().html


def test_any_text_and_any_number_of_experts_come_through_whole():
    people = [f'A "{n}" \\ é\U0001f600' for n in range(300)]
    titles = [f"x\n{n}\t" * 40 for n in range(300)]
    texts = [["moon"] * (1 + n % 7) + ["cat"] * 7 for n in range(300)] + [["dog"]] * 600
    nobody = [None] * 600
    corpus = ts.Corpus.from_tokens(
        texts, authors=[[name] for name in people] + nobody, title=titles + nobody
    )
    model = ts.AuthorTopic(1, n_sweeps=2).fit(corpus)
    found = model.experts("moon", top=10**6)
    assert sorted(names(found)) == sorted(people)
    assert found.equals(found.sort(-pl.col("score"), "author"))
    shown = [evidence["documents"][0]["title"] for evidence in found["evidence"]]
    assert shown == [titles[people.index(name)] for name in names(found)]
    assert model.experts("moon", top=77).equals(found.head(77))


def test_the_index_does_not_keep_the_order_of_words():
    cells = Table.of(ts.Corpus.from_tokens([[*"cabca"], [], [*"ba"]]).unpruned).cells
    assert (cells.indices.tolist(), cells.data.tolist()) == ([0, 1, 2, 0, 1], [2, 1, 2, 1, 1])


def test_evidence_follows_a_renamed_topic(saved):
    model = ts.load(saved)
    for name in None, "Sky":
        model.name_topics({topic_of(model, "moon"): name} if name else {})
        assert model.experts("moon")["evidence"][0]["topics"][0]["name"] == name


def test_related_wording_is_found(lab):
    found = lab.experts("star")
    assert names(found)[3:] == ["Uma Vale"]
    evidence = found["evidence"][3]
    assert evidence["words"] == []
    assert [topic["topic"] for topic in evidence["topics"]] == [topic_of(lab, "star")]


def test_evidence_is_true_of_the_documents(lab, papers):
    people = people_of(papers)
    found = lab.experts("durian lemon comet")
    assert len(found) >= 3
    for author, _, evidence in found.iter_rows():
        own = [row for row, listed in enumerate(people) if author in listed]
        assert evidence["n_documents"] == len(own)
        written = set(" ".join(papers["text"][own]).split())
        assert set(evidence["words"]) == written & {"durian", "lemon", "comet"}
        for document in evidence["documents"]:
            assert document["row"] in own
            assert (document["id"], document["title"]) == papers["id", "title"].row(document["row"])
    assert found["evidence"][0]["documents"][0]["row"] == RARE


def test_method_topics_is_the_query_likelihood(lab, monkeypatch):
    monkeypatch.setattr(ranking, "_CELLS_PER_BLOCK", 1)
    theta, phi, psi = (lab.parameters_[node] for node in ("theta", "phi", "psi"))
    moon, cat = map(lab.vocabulary_.index, ("moon", "cat"))
    space = lab.entries_["tags"].index("space")
    found = lab.experts("moon cat moon", tags="space", method="topics", top=99)
    assert sorted(names(found)) == lab.entries_["authors"]
    for author, score, _ in found.iter_rows():
        own = theta[lab.entries_["authors"].index(author)]
        expected = 2 * log(own @ phi[:, moon]) + log(own @ phi[:, cat]) + log(own @ psi[:, space])
        assert score == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "asked", ["durian lemon", f"durian {THEMES['fruit']} {THEMES['space']} cat dog plum plum lemon"]
)
def test_the_blend_follows_its_formula(lab, papers, asked):
    query, counts = zip(*Counter(asked.split()).items(), strict=True)
    weights = 1 + np.log(counts)
    texts = [Counter(text.split()) for text in papers["text"]]
    titles = [title.lower().split() for title in papers["title"]]
    usual = np.mean([text.total() for text in texts if text])
    own = np.zeros((len(papers), len(query)))
    for (d, n), _ in np.ndenumerate(own):
        uses = texts[d][query[n]]
        own[d, n] = 6 * uses / (uses + 1.25 + 3.75 * texts[d].total() / usual)
        own[d, n] += 7 * (query[n] in titles[d])
    own *= (len(papers) / (own > 0).sum(axis=0)) ** 0.85 / own.mean(axis=0, where=own > 0)
    sizes = lab.doc_topic_[:EMPTY].mean(axis=0)
    lifts = np.ones_like(own)
    for n, word in list(enumerate(query))[1:]:  # the topics lack the first
        lift = lab.topic_word_[:, lab.vocabulary_.index(word)]
        lift = lift / (lift @ sizes)
        lift[lift <= 0.1] = np.average(lift, weights=sizes * (lift <= 0.1))
        lifts[:EMPTY, n] = lab.doc_topic_[:EMPTY] @ lift
    weights *= 0.6 / np.sqrt(weights.sum())
    odds = (((1 + 1.6 * lifts + 3.3 * own) / 2.6) ** weights).prod(axis=1).clip(1)
    last = np.sort(odds)[-50]
    votes = (odds - last).clip(0) + 0.001 * np.log(odds)
    people = people_of(papers)
    for author, score, _ in lab.experts(asked, top=3).iter_rows():
        rows = [row for row, listed in enumerate(people) if author in listed]
        total = sum(votes[row] * len(people[row]) ** -0.3 for row in rows)
        career = weights @ np.log1p(0.013 * own[rows].sum(axis=0))
        assert score == pytest.approx(np.log1p(total) + career, rel=1e-4)


def test_many_weak_matches_do_not_outweigh_a_good_one(monkeypatch):
    monkeypatch.setattr(ranking, "_LEADING", 40)
    monkeypatch.setattr(ranking, "_FEWEST_LEADING", 20)
    texts = [["sign", "language"], *[["language", "model"]] * 100, *[["model", "data"]] * 100]
    authors = ["Ann", *["Bo"] * 100, *["Cy"] * 100]
    model = ts.ExpertTagTopic(1).fit(ts.Corpus.from_tokens(texts, authors=authors, tags=authors))
    assert names(model.experts("Sign Language")) == ["Ann", "Bo"]


def test_a_tag_finds_untagged_work(lab):
    found = lab.experts(tags=" SPACE")
    assert names(found)[3:] == ["Uma Vale"]
    assert [evidence["tags"] for evidence in found["evidence"]] == [["space"]] * 3 + [[]]
    assert found["evidence"][3]["documents"][0]["row"] == UNTAGGED
    assert names(lab.experts("durian", tags=["fruit"]))[0] == "Amy Paz"


def test_a_model_that_does_not_emit_tags_still_searches_them(papers):
    model = ts.AuthorTopic(3).fit(papers)
    for method in ("blend", "topics"):
        found = model.experts(tags="space", method=method, top=4)
        assert set(names(found)) == {*PEOPLE["space"], "Uma Vale"}
    assert model.suggest_tags(["dog rabbit parrot"])["tag_1"][0] == "pets"
    untagged = ts.AuthorTopic(3).fit(papers.select("text", "authors"))
    assert untagged.experts("durian")["evidence"][0]["documents"][0]["title"] is None
    assert "tag" not in untagged.related(author="Ann Lee")["kind"]
    with pytest.raises(ts.DataError, match="had no tags"):
        untagged.experts(tags="space")


def test_suggested_tags(lab):
    new = pl.DataFrame({"text": ["moon star", "moon star", "zzz"], "tags": ["", "Space", ""]})
    table = lab.suggest_tags(new, top=5)
    assert table["row"].to_list() == [0, 1, 2]
    assert table["tag_1"][0] == "space"
    chances = lab.transform(new)[0] @ lab.parameters_["psi"]
    shown = [table[f"probability_{n}"][0] for n in (1, 2, 3)]
    assert shown == pytest.approx(sorted(chances, reverse=True), rel=1e-5)
    assert {table["tag_1"][1], table["tag_2"][1], table["tag_3"][1]} == {"fruit", "pets", None}
    assert set(table.row(2)[1:]) == {None}


def test_reviewers_and_exclusions(lab, capsys):
    paper = pl.DataFrame({"text": ["comet orbit"], "authors": ["DIAZ, Cy; Nu One"], "tags": ["x"]})
    assert set(names(lab.experts(paper))) == {"Cat Fox", "Cal Ito", "Uma Vale"}
    assert names(lab.experts(paper, exclude_coauthors=True)) == ["Uma Vale"]
    assert capsys.readouterr().err == ""
    for exclude in (["cat fox", "Ito, Cal"], "Cat Fox, Cal Ito", "Fox, Cat and Ito, Cal"):
        assert set(names(lab.experts("comet", exclude=exclude))) == {"Cy Diaz", "Uma Vale"}
    assert "Cat Fox" in names(lab.experts("comet", exclude="Cat Fax"))
    assert "Did you mean `Cat Fox`" in capsys.readouterr().err


def test_a_whole_book_is_a_query(lab):
    assert set(names(lab.experts("Kitten, puppy. Rabbit! " * 20_000))) == set(PEOPLE["pets"])


def test_documents_without_authors_are_kept_and_name_nobody(lab, papers):
    assert len(lab.doc_topic_) == len(papers)
    assert lab.experts("axolotl").is_empty()
    assert lab.related(document=ANONYMOUS, kinds="tag")["name"][0] == "pets"


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"query": "galaxxy"}, "no known word: galaxxy. Did you mean `galaxy`"),
        ({"query": "the of 12"}, "no known word"),
        ({"query": "qqq \ud83d", "tags": "space"}, "no known word"),
        ({"tags": "spaec"}, "no tag `spaec`. Did you mean `space`"),
        ({"tags": "zzz"}, "The tags are: fruit, pets, space"),
        ({"query": " "}, "Give some words"),
        ({"query": 3}, "A query is text"),
        ({"query": pl.DataFrame({"text": ["cat", "dog"]})}, "one document, not 2"),
        ({"query": "cat", "method": "bm25"}, "blend"),
        ({"query": "cat", "top": 0}, "1 or more"),
    ],
)
def test_a_bad_query_says_why(lab, asked, words):
    with pytest.raises(ts.TopicsmithError, match=words):
        lab.experts(**asked)


def test_a_loaded_model_is_searched_without_inference(lab, tmp_path, monkeypatch):
    lab.save(path := tmp_path / "lab.topics")
    expected = lab.experts("moon")
    monkeypatch.delattr("topicsmith.engine.inference.infer")
    assert ts.load(path).experts("moon").equals(expected)
    header, arrays = read_archive(path)
    for wrong in arrays["smoothing"][1:], -arrays["smoothing"], arrays["smoothing"] * np.nan:
        write_archive(path, header, arrays | {"smoothing": wrong})
        with pytest.raises(ts.ModelFileError, match="smoothing"):
            ts.load(path)


def test_unknown_words_are_noted(lab, capsys):
    assert lab.experts("moon galaxxy").equals(lab.experts("moon"))
    assert "galaxxy. Did you mean `galaxy`" in capsys.readouterr().err


def test_a_query_is_split_as_the_documents_were(lab):
    query = (
        "The Moon-orbit, a cat's STAR? cat@dog.org www.plum.org/apple don't x-ray #moon 7 77 (B2)."
    )
    tokens = lab.tokenizer_(pl.Series([query]))
    expected = tokens.vocabulary.gather(tokens.ids)
    assert sorted(Asking(lab._community, lab.tokenizer_).split(query)) == sorted([*expected, "77"])


def test_a_model_without_authors_says_so(model):
    with pytest.raises(ts.TopicsmithError, match="no authors"):
        model.experts("cat")


def test_new_documents_name_people_in_any_spelling(lab):
    def shares(author, tag):
        return lab.transform(pl.DataFrame({"text": ["cat moon"], "authors": author, "tags": tag}))

    assert np.array_equal(shares("CY  DIAZ", "Pets"), shares("Cy Diaz", "pets"))
    assert not np.allclose(shares("Cy Diaz", "pets"), shares("Nu One", "pets"))


def test_a_new_fit_forgets_the_old(papers):
    model = ts.ExpertTagTopic(3, n_sweeps=20).fit(papers)
    assert names(model.experts("durian")) == ["Amy Paz"]
    with pytest.raises(ts.DataError, match="no known word"):
        model.fit(papers[:RARE]).experts("durian")


def test_documents_added_later_are_found(lab, papers):
    model = ts.ExpertTagTopic(3).fit(papers[:RARE])
    assert "Uma Vale" not in names(model.experts("star"))
    model.partial_fit(papers[RARE:])
    assert sorted(model.entries_["authors"]) == lab.entries_["authors"]
    assert "Uma Vale" in names(model.experts("star"))
    found, whole = (each.experts("durian").row(0) for each in (model, lab))
    assert found[0] == "Amy Paz"
    assert found[2]["n_documents"] == whole[2]["n_documents"]
    assert found[2]["documents"][0] == whole[2]["documents"][0]


def test_related_goes_from_any_kind_to_any(lab):
    space = topic_of(lab, "moon")
    for start in ({"author": "diaz, cy"}, {"document": 2}, {"tag": "Space"}, {"topic": space}):
        table = lab.related(**start, top=2)
        found = {kind: part for (kind,), part in table.partition_by("kind", as_dict=True).items()}
        assert set(found["author"]["name"]) <= {*PEOPLE["space"], "Uma Vale"}
        assert all(row % 3 == 2 or row == UNTAGGED for row in found["document"]["number"])
        assert "tag" in start or found["tag"]["name"][0] == "space"
        assert "topic" in start or found["topic"]["number"][0] == space
        assert table["similarity"].is_between(0, 1).all()
    assert "Cy Diaz" not in lab.related(author="Cy Diaz")["name"]
    assert lab.related(document=EMPTY).is_empty()


def test_similarity_follows_its_formula(lab, papers):
    words = sorted(set(" ".join(papers["text"]).split()))
    counts = np.array([[text.split().count(w) for w in words] for text in papers["text"][:EMPTY]])
    rows = (counts > 0) * (1 + np.log(counts.clip(1))) * np.log1p(len(papers) / (counts > 0).sum(0))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    sets = [["Cy Diaz" in listed for listed in people_of(papers)], papers["tags"] == "space"]
    cosines = []
    for table, power in ((rows, 1), (lab.doc_topic_[:EMPTY], 0.5)):
        a, b = (table[np.array(s)[:EMPTY]].mean(0) ** power - table.mean(0) ** power for s in sets)
        cosines.append(a @ b / np.sqrt((a @ a) * (b @ b)))
    found = lab.related(author="Cy Diaz", kinds="tags")["similarity"][0]
    assert found == pytest.approx(np.mean(cosines), rel=1e-4)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({}, "exactly one"),
        ({"tag": "space", "topic": 0}, "exactly one"),
        ({"author": "Diaz"}, "Did you mean `Cy Diaz`"),
        ({"document": 124}, "0 to 123"),
        ({"topic": 3}, "0 to 2"),
        ({"topic": 0, "kinds": "word"}, "not 'word'"),
    ],
)
def test_a_bad_start_says_why(lab, asked, words):
    with pytest.raises(ts.TopicsmithError, match=words):
        lab.related(**asked)


def test_coauthors(lab, papers, tmp_path, monkeypatch):
    pairs = Counter(pair for row in people_of(papers) for pair in combinations(sorted(row), 2))
    assert {(a, b): n for a, b, n in lab.coauthors().iter_rows()} == pairs
    own = {b: n for _, b, n in lab.coauthors("ann lee").iter_rows()}
    assert own == {name: pairs[name, "Ann Lee"] for name in ("Abe Roy", "Amy Paz")}
    assert lab.coauthors("Uma Vale").is_empty()
    lab.save_coauthors(tmp_path / "lab.graphml")
    graph = nx.read_graphml(tmp_path / "lab.graphml")
    assert {tuple(sorted(edge)): n for *edge, n in graph.edges(data="weight")} == pairs
    assert graph.nodes["Uma Vale"] == {"n_documents": 1, "topic": topic_of(lab, "moon")}
    monkeypatch.setattr(coauthors, "MAX_PAIRS", 59)
    with pytest.raises(ts.DataError, match="60 pairs"):
        lab.coauthors()


def test_a_saved_model_answers_alike(lab, saved):
    loaded = ts.load(saved)
    assert loaded.experts("durian moon", tags="pets").equals(
        lab.experts("durian moon", tags="pets")
    )
    assert pickle.loads(pickle.dumps(loaded)).experts("moon").equals(lab.experts("moon"))
    assert loaded.related(tag="pets").equals(lab.related(tag="pets"))


def test_a_file_with_no_index_or_a_damaged_one(saved, tmp_path):
    header, arrays = read_archive(saved)
    path = tmp_path / "other.topics"
    write_archive(path, {key: value for key, value in header.items() if key != "search"}, arrays)
    with pytest.raises(ts.TopicsmithError, match="Fit it again"):
        ts.load(path).experts("cat")
    name = "search/authors/indices"
    write_archive(path, header, arrays | {name: arrays[name] + 100})
    with pytest.raises(ts.ModelFileError, match="damaged"):
        ts.load(path)


def test_the_experts_command(command, lab, papers, tmp_path):
    data, path = tmp_path / "papers.csv", tmp_path / "lab.topics"
    papers.write_csv(data)
    assert command("fit", data, "--model", "expert-tag-topic", "--topics", 3, "--out", path)[0] == 0
    status, out, _ = command("experts", path, "durian plum", "--tag", "fruit", "--top", 2, "--json")
    assert status == 0
    assert json.loads(out) == lab.experts("durian plum", tags="fruit", top=2).to_dicts()
    out = command("experts", path, "durian", "plum")[1]
    assert out.startswith("1. Amy Paz (score")
    assert f"row {RARE}: A thorny \\x1b[2J one" in out
    out = command("experts", path, "--document", data, "--row", UNTAGGED, "--json")[1]
    assert {row["author"] for row in json.loads(out)} == set(PEOPLE["space"])
    (tmp_path / "new.txt").write_text("A study\n\nof the durian.", encoding="utf-16")
    assert "1. Amy Paz" in command("experts", path, "--document", tmp_path / "new.txt")[1]
    assert "Nobody matches" in command("experts", path, "durian", "--exclude", "Amy Paz")[2]
    for arguments, words in [
        (["galaxxy"], "Did you mean `galaxy`"),
        ([], "Give some words"),
        (["cat", "--tags", "pets"], "use --tag"),
        (["--document", data], "--row"),
    ]:
        status, out, error = command("experts", path, *arguments)
        assert (status, out) == (1, "") and words in error


def test_the_other_commands(command, lab, saved, papers, tmp_path):
    out = command("related", saved, "--document", 0, "--kind", "author", "--json")[1]
    assert json.loads(out) == lab.related(document=0, kinds="author").to_dicts()
    assert "Bo Chen" in command("related", saved, "--tag", "pets")[1]
    assert "Abe Roy" in command("coauthors", saved, "Ann Lee")[1]
    command("coauthors", saved, "--out", tmp_path / "pairs.csv")
    assert pl.read_csv(tmp_path / "pairs.csv").equals(lab.coauthors())
    command("coauthors", saved, "--out", tmp_path / "pairs.graphml")
    assert len(nx.read_graphml(tmp_path / "pairs.graphml")) == 11
    papers.write_csv(tmp_path / "papers.csv")
    command("tag", saved, tmp_path / "papers.csv", "--out", tmp_path / "tags.csv", "--top", 1)
    table = pl.read_csv(tmp_path / "tags.csv")
    assert table.columns == ["row", "id", "tag_1", "probability_1"]
    assert table["tag_1"][[UNTAGGED, EMPTY]].to_list() == ["space", None]
