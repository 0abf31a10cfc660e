"""Pages, as files and in a real browser."""

import json
import re

import numpy as np
import polars as pl
import pytest
from browser import CHROMIUM, MISSING, chromium, visit
from conftest import THEMES

import topicsmith as ts
from topicsmith.api import topic_report
from topicsmith.report import community
from topicsmith.report.events import without_names
from topicsmith.report.excerpts import excerpts
from topicsmith.report.placing import place

MARKUP = "</script><img src=x onerror=alert(1)><b>{{7*7}}</b>&amp; $x$"
SECRET = "for-no-eyes"


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip(MISSING)
    with chromium() as running:
        yield running


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page or a file. It must raise no error, ask for nothing and fit a phone."""
    faults, tabs = [], []

    def open_page(page):
        if hasattr(page, "save"):
            page.save(tmp_path / "page.html")
            page = tmp_path / "page.html"
        tabs.append(visit(browser, page, faults))
        return tabs[-1]

    yield open_page
    for tab in tabs:
        tab.set_viewport_size({"width": 360, "height": 700})
        tab.wait_for_function("() => document.documentElement.scrollWidth <= 360")
        tab.close()
    assert faults == []


@pytest.fixture(scope="module")
def table(texts):
    rows = np.arange(len(texts))
    return pl.DataFrame(
        {
            "text": texts,
            "id": [f"{SECRET}-{n}" for n in rows],
            "title": [f"Heading {n}" for n in rows],
            "time": [f"2024-0{1 + n % 3}-01" for n in rows],
            "authors": [f"Writer {chr(65 + n % 15)}; Editor {'PQRS'[n % 4]}" for n in rows],
            "tags": [list(THEMES)[n % 3] for n in rows],
            "remark": SECRET,
        }
    )


@pytest.fixture(scope="module")
def papers(table):
    return ts.read(table)


@pytest.fixture(scope="module")
def experts(papers):
    return ts.ExpertTagTopic(3, inference="gibbs", n_sweeps=50).fit(papers)


@pytest.fixture(scope="module")
def city():
    posts = ts.simulate_city(2000, 2, 4).with_columns(user=pl.format("handle{}", "user"))
    return posts.with_columns(text=pl.format("{} @{} {}", "text", "user", pl.lit(MARKUP)))


@pytest.fixture(scope="module")
def detector(city):
    return ts.Warble().fit(city)


def part(tab, name):
    return tab.locator(f".view:not([hidden]) [data-part={name}]")


def texts_of(tab, name, selector):
    return part(tab, name).locator(selector).all_text_contents()


def embedded(html):
    """The data of each view."""
    found = re.findall(r'<script type="application/json">(.*?)</script>', html, re.DOTALL)
    return [json.loads(text)["data"] for text in found]


def centre_of(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def click_point(tab, name, number):
    x, y = centre_of(part(tab, name).locator(".point").nth(number))
    tab.mouse.move(x, y)
    part(tab, name).locator(".hovertext").wait_for()
    tab.mouse.click(x, y)


def drag(tab, start, end):
    tab.mouse.move(*start)
    tab.mouse.down()
    tab.mouse.move(*end, steps=3)
    tab.mouse.up()
    part(tab, "reset").wait_for()


def test_topics_can_be_explored(opened, model, papers, texts):
    tab, topics = opened(model.report(papers)), model.topics(15)
    order = topics.sort(-pl.col("size"), "topic")["topic"].to_list()
    assert texts_of(tab, "list", ".number:first-child") == list(map(str, order))

    def shows(topic):
        words = topics["words"][topic].to_list()
        assert texts_of(tab, "words", ".cut") == words
        typical = model.typical_documents(papers, 5, topic=topic)["row"]
        assert texts_of(tab, "documents", "p:has(mark)") == [texts[row] for row in typical]
        assert set(texts_of(tab, "documents", "mark")) <= set(words)
        drawn = part(tab, "shares").evaluate("chart => chart.data[0].y")
        shares = model.shares_by(papers).filter(topic=topic)["share"]
        assert drawn == pytest.approx(shares.to_list(), rel=0.01)

    shows(order[0])
    part(tab, "search").focus()
    for key in ("Tab", "ArrowDown"):
        tab.keyboard.press(key)
    shows(order[1])
    click_point(tab, "map", 2)
    shows(order[2])
    part(tab, "search").fill("COMET")
    shows(next(n for n, words in enumerate(topics["words"]) if "comet" in words[:8]))
    part(tab, "search").fill("zebra")
    assert texts_of(tab, "list", "li") == []
    assert part(tab, "trace").locator(".js-line").count() == 1
    assert "theta" in tab.locator(".diagram").text_content()


def test_users_text_stays_text_and_relevance_reorders_words(opened, texts):
    hostile = ["<svg/onload=alert(1)>", "__proto__", "</script>"]
    tokens = [[*text.split(), *hostile] for text in texts]
    corpus = ts.Corpus.from_tokens(tokens, title=[MARKUP] * 60, tags=[["<b>a</b>", "$b$"]] * 60)
    model = ts.LDA(3).fit(corpus).name_topics([f"{MARKUP}{n}" for n in range(3)])
    tab = opened(model.report(corpus, title=MARKUP, by="tags"))
    topic = int(texts_of(tab, "list", ".number")[0])
    assert tab.title() == tab.locator("h1").text_content() == MARKUP
    assert part(tab, "name").text_content() == f"{MARKUP}{topic}"
    assert set(texts_of(tab, "documents", "b")) == {MARKUP}
    assert {tick.split()[0] for tick in texts_of(tab, "shares", ".ytick")} == {"<b>a</b>", "$b$"}
    tab.mouse.move(*centre_of(part(tab, "map").locator(".point").first))
    assert "</script><img src=x" in part(tab, "map").locator(".hovertext").text_content()
    assert tab.locator("img").count() == 0

    frequent = texts_of(tab, "words", ".cut")
    part(tab, "relevance").press("ArrowLeft")
    part(tab, "relevance").press("ArrowLeft")
    relevant = model.topics(15, relevance=0.6)["words"][topic].to_list()
    assert texts_of(tab, "words", ".cut") == relevant != frequent


def test_the_browser_finds_the_librarys_experts(opened, experts):
    tab = opened(experts.report())
    tab.get_by_role("button", name="Experts").click()
    for word in ("apple", "Kitten", "nebula"):
        part(tab, "search").fill(word)
        found = experts.experts(word)
        assert texts_of(tab, "list", "b")[:10] == found["author"].to_list()
        assert texts_of(tab, "documents", "p")[0] == found["evidence"][0]["documents"][0]["title"]
    part(tab, "search").fill("")
    part(tab, "tags").select_option(label="pets")
    best = experts.experts(tags="pets")["author"].to_list()
    assert texts_of(tab, "list", "b")[:10] == best

    assert set(texts_of(tab, "graph", ".author")) <= set(experts.coauthors(best[0])["coauthor"])
    for kind in ("author", "tag", "topic", "author"):
        before, node = part(tab, "name").text_content(), tab.locator(f".graph .{kind}").first
        label = node.text_content()
        node.press("Enter")
        assert part(tab, "name").text_content() == label != before
    part(tab, "back").click()
    assert part(tab, "name").text_content() == before
    part(tab, "tags").select_option("")
    part(tab, "search").fill("zz")
    assert "zz" in part(tab, "found").text_content()


def test_a_large_community_is_pruned_and_says_so(experts, monkeypatch):
    monkeypatch.setattr(community, "MOST_BYTES", 4000)
    html = experts.report().html
    data = embedded(html)[1]
    assert 0 < len(data["words"]) < 24
    assert f"holds {len(data['words'])} of the" in html or f"and {len(data['words'])} of" in html
    for word, ranked in data["words"]:
        names = [data["authors"][author][0] for author, _, _ in ranked[:10]]
        assert names == experts.experts(word)["author"].to_list()


def test_map_and_timeline_select_each_other(opened, detector):
    tab, events = opened(detector.report()), detector.events_
    assert len(texts_of(tab, "list", "li")) == len(events) > 2

    def marked(name):
        return int(part(tab, name).evaluate("chart => chart.data[2].text"))

    apart = (events["lat"] - events["lat"][0]).abs().arg_max()
    click_point(tab, "map", apart)
    assert marked("timeline") == apart
    assert texts_of(tab, "words", ".chip") == events["words"][apart].to_list()
    assert texts_of(tab, "figures", "dd")[0] == str(events["n_users"][apart])
    assert all("<b>{{7*7}}</b>" in text for text in texts_of(tab, "examples", "p"))
    click_point(tab, "timeline", 0)
    assert marked("map") == 0

    x, y = centre_of(part(tab, "timeline").locator(".point").first)
    drag(tab, (x - 15, y + 20), (x + 15, y + 20))
    kept = texts_of(tab, "list", ".number:first-child")
    assert "0" in kept and len(kept) < len(events)
    opacities = part(tab, "map").evaluate("chart => chart.data[1].marker.opacity")
    assert [str(n) for n, opacity in enumerate(opacities) if opacity > 0.5] == kept
    part(tab, "reset").click()
    assert len(texts_of(tab, "list", "li")) == len(events)


def test_the_map_opens_on_the_crowd_and_widens_for_a_far_event(opened, city, detector):
    far = city.filter(detector.labels_ == 1).with_columns(pl.col("lat") + 5)
    detector = ts.Warble().fit(pl.concat([city, far]))
    tab, outlier = opened(detector.report()), detector.events_["lat"].arg_max()

    def height():
        return np.ptp(part(tab, "map").evaluate("chart => chart.layout.yaxis.range"))

    part(tab, "list").locator("button").nth(outlier).click()
    assert height() > 500
    part(tab, "zoom").click()
    assert height() < 50
    part(tab, "zoom").click()
    x, y = centre_of(part(tab, "map").locator(".point").nth(outlier))
    drag(tab, (x - 30, y - 15), (x + 30, y + 45))
    assert texts_of(tab, "list", ".number:first-child") == [str(outlier)]


def test_a_notebook_shows_the_page_in_a_frame(opened, model, tmp_path):
    (notebook := tmp_path / "notebook.html").write_text(model.report()._repr_html_())
    frame = opened(notebook).frame_locator("iframe")
    frame.locator("[data-part=map] .point").first.wait_for()
    assert frame.locator("[data-part=list] li").count() == 3


def test_the_map_keeps_distances_across_the_antimeridian(city, detector):
    shifted = (pl.col("lon") - city["lon"].median() + 360) % 360 - 180
    for found in detector, ts.Warble().fit(city.with_columns(shifted)):
        spots, events = found.report().figures["map"].data[1], found.events_
        north = (events["lat"] - events["lat"][0]).to_numpy() * 111.2
        east = ((events["lon"] - events["lon"][0] + 180) % 360 - 180).to_numpy() * 111.2
        east = east * np.cos(np.radians(events["lat"][0]))
        assert np.subtract(spots.y, spots.y[0]) == pytest.approx(north, abs=0.03)
        assert np.subtract(spots.x, spots.x[0]) == pytest.approx(east, abs=0.03)


def test_events_writes_a_page_that_names_no_user(command, city, tmp_path):
    city.write_parquet(data := tmp_path / "city.parquet")
    for options in [], ["--no-documents"]:
        assert command("events", data, "--out", tmp_path, *options)[0] == 0
        html = (tmp_path / "report.html").read_text()
        assert not any(user in html for user in city["user"].unique()[:100])
        assert "@handle" not in html
        assert bool(embedded(html)[0]["events"][0]["examples"]) == (not options)
    masked = without_names("cc @ann_1, bo@example.org: https://example.org/cy at 5 @ home")
    assert masked == "cc @…, @…: [link] at 5 @ home"


def test_a_page_without_events_says_so(opened, city):
    tab = opened(ts.Warble().fit(city[:1]).report())
    assert "No events" in part(tab, "found").text_content()


def test_the_word_graph_can_be_searched_and_walked(opened, command, texts, tmp_path):
    model = ts.Chordal(n_graphs=1).fit(texts)
    model.save(saved := tmp_path / "words.topics")
    assert command("graph", saved, "--out", tmp_path / "words.html")[0] == 0
    tab, pairs = opened(tmp_path / "words.html"), model.edges_.select("source", "target").rows()

    def shows(word):
        linked = {other for pair in pairs if word in pair for other in pair} - {word}
        assert part(tab, "name").text_content() == word
        assert set(texts_of(tab, "graph", "button")) == linked

    part(tab, "search").fill("Lemon")
    shows("lemon")
    neighbour = texts_of(tab, "graph", "button")[0]
    part(tab, "graph").locator("button").first.click()
    shows(neighbour)
    part(tab, "scope").select_option("all")
    strongest = model.edges_.sort("gain", descending=True, maintain_order=True).row(0)[:2]
    assert set(texts_of(tab, "links", "button")[:2]) == set(strongest)
    assert set(texts_of(tab, "cliques", "li:first-child button")) == set(model.cliques_["words"][0])
    assert repr(model.report(texts)) == "Page('Topics': Word graph, Topics)"


def test_a_comparison_shows_errors_the_baseline_and_failures(opened, command, table, tmp_path):
    table.drop("authors").write_csv(data := tmp_path / "posts.csv")
    page, out = tmp_path / "models.html", tmp_path / "models.parquet"
    options = "--models", "lda,author-topic", "--topics", "2,3", "--out", out, "--report", page
    assert command("compare", data, *options)[0] == 0
    tab, ranked = opened(page), pl.read_parquet(out)
    lda, baseline = part(tab, "sequence").evaluate("chart => chart.data")
    own = ranked.filter(model="lda").sort("n_topics")
    assert lda["y"] == pytest.approx(own["log_likelihood"].to_list())
    assert lda["error_y"]["array"] == pytest.approx((2 * own["std_error"]).to_list(), rel=0.01)
    assert baseline["y"][0] == ranked.filter(model="unigram")["log_likelihood"][0]
    assert "author-topic" in tab.locator(".card", has_text="Not ranked").text_content()
    with pytest.raises(ts.TopicsmithError, match="compare returns"):
        ts.comparison_report(table)


def test_pachinkos_hierarchy_leads_to_its_topics(opened, texts):
    model = ts.Pachinko(2, 3, inference="gibbs", n_sweeps=30).fit(texts)
    tab = opened(model.report())
    assert len(texts_of(tab, "hierarchy", "summary")) == 2
    for branch in part(tab, "hierarchy").locator("details > ul").all():
        shares = [int(text[:-1]) for text in branch.locator(".number").all_text_contents()]
        assert sum(shares) == pytest.approx(100, abs=5)
    link = part(tab, "hierarchy").locator("button").last
    link.click()
    assert part(tab, "about").text_content().split()[1] == link.text_content().split()[0]


def test_a_latent_trees_page_has_every_level(texts):
    model = ts.LatentTree(2, max_island=4).fit(texts)
    html, table = model.report(texts).html, model.hierarchy(5)
    assert table["level"].n_unique() > 1
    for topic, words in table.select("topic", "words").rows():
        assert f"{topic} · {' '.join(words)}" in html


def test_a_page_holds_only_what_it_shows(command, table, experts, tmp_path):
    table.write_csv(data := tmp_path / "papers.csv")
    experts.save(saved := tmp_path / "papers.topics")
    page = tmp_path / "page.html"
    for arguments in (
        ["report", saved, data, "--out", page],
        ["fit", data, "--model", "lda", "--topics", 3, "--out", saved, "--report", page],
    ):
        for options in [], ["--no-documents"]:
            assert command(*arguments, *options)[0] == 0
            html = page.read_text()
            assert SECRET not in html
            assert bool(re.search(r"Heading \d", html)) == (not options)
            assert any(topic["documents"] for topic in embedded(html)[0]["topics"]) == (not options)
    assert "Writer A" not in html


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("report old.topics posts.csv --out page.pdf", ".html"),
        ("report old.topics posts.csv --out posts.csv", "also an input"),
        ("report old.topics posts.csv --out page.html --by colour", "colour"),
        ("report old.topics --out page.html --by tags", "need the documents"),
        ("fit posts.csv --out new.html --report new.html", "also an input or output"),
        ("fit posts.csv --out new.topics --report nowhere/page.html", "does not exist"),
    ],
)
def test_a_mistake_writes_nothing(command, model, table, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    table.write_csv("posts.csv")
    model.save("old.topics")
    status, _, message = command(*arguments.split())
    assert status != 0 and words in message
    assert {path.name for path in tmp_path.iterdir()} == {"posts.csv", "old.topics"}


def test_unreadable_times_cost_only_their_chart(model, table, capsys):
    corpus = ts.read(table.with_columns(time=pl.lit("03/04/2024")))
    assert "shares" not in model.report(corpus).figures
    assert "no shares over time" in capsys.readouterr().err
    assert model.report(corpus, date_order="dmy").figures["shares"].data[0].x == ("2024-04-03",)


def test_a_sample_is_declared_and_keeps_row_numbers(model, papers, texts, monkeypatch):
    monkeypatch.setattr(topic_report, "MOST_DOCUMENTS", 20)
    monkeypatch.setattr(topic_report, "MOST_TOPICS", 2)
    html = model.report(papers).html
    assert "sample of 20 of the 60 documents" in html and "largest 2 of 3 topics" in html
    shown = [document for topic in embedded(html)[0]["topics"] for document in topic["documents"]]
    assert shown and all("".join(each["excerpt"]) == texts[each["row"]] for each in shown)


def test_an_excerpt_is_the_passage_with_the_words():
    text = "Filler here. " * 100 + "The dogs were (running) home. " + "More filler. " * 100
    corpus = ts.Corpus.from_texts([text], stem=True, language="english")
    found, empty = excerpts([text, None], [{"dog", "run"}, {"dog"}], corpus.tokenizer)
    assert found[1::2] == ["dogs", "running"] and empty == [""]
    assert found[0].startswith("…") and found[-1].endswith("…") and len("".join(found)) < 370


def test_the_map_keeps_groups_together_and_discs_apart():
    group = np.arange(24) % 4
    noise = np.random.default_rng(0).random((24, 24)) / 10
    points = place((group[:, None] == group) + noise + noise.T + np.eye(24), np.full(24, 0.03))
    distances = np.linalg.norm(points[:, None] - points, axis=2) + 9 * np.eye(24)
    assert (group[distances.argmin(axis=1)] == group).all()
    assert distances.min() > 0.06
