"""Tokenising and pruning."""

import unicodedata

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import topicsmith as ts
from topicsmith.corpus import tokens as tokens_module
from topicsmith.corpus.tokenizer import PRETOKENIZED, Tokenizer
from topicsmith.corpus.words import FEW_BYTES


def words_of(text, **options):
    return ts.Corpus.from_texts([text], **options).token_lists()[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The Cat, the HAT;\tand\r\nthe cat's mat.", "cat hat cat mat"),
        ("see https://t.co/a?b=c&amp;d (www.x.org/y) pic.twitter.com/z today", "see today"),
        ("mail ann.b@example.org or @ann_b thanks", "mail thanks"),
        ("fish &amp; chips &lt;3 caf&eacute; &amp;amp; &#128512;", "fish chips café 😀"),
        ("#Fail fail #2024", "#fail fail"),
        ("wow😀😀 👍🏽 🇩🇪 ❤️ ❤ 👩‍💻", "wow 😀 😀 👍🏽 🇩🇪 ❤ ❤ 👩‍💻"),
        ("I won’t say we won, don't ask", "say won ask"),
        ("re\u0301sume\u0301 RÉSUMÉ ﬁsh ｆｉｓｈ", "résumé résumé fish fish"),
        ("Straße STRASSE ΟΔΟΣ οδος", "strasse strasse οδοσ οδοσ"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("Acme™ hy\u00adphen non\u00a0breaking", "acme hyphen non breaking"),
        ("route 66 b52 x ___", "route b52"),
        ("computer research information fire system", "computer research information fire system"),
    ],
)
def test_tokenising(text, words):
    assert words_of(text) == words.split()
    assert words_of(text + " " * FEW_BYTES + ".") == words.split()


def test_no_row_is_dropped():
    corpus = ts.Corpus.from_texts(["red pie", "", None, float("nan"), "the", "blue sea"])
    assert corpus.token_lists() == [["red", "pie"], [], [], [], [], ["blue", "sea"]]


def test_the_language_is_told_from_function_words():
    text = "Der Mensch und die Katze sind in dem Haus, das war nicht gut"
    assert words_of(text) == ["mensch", "katze", "haus", "gut"]
    assert "der" in words_of(text, language="english")
    assert words_of("die war", language="de") == ["die", "war"]  # or nothing would be left
    assert words_of("the cat", language=None) == ["the", "cat"]
    assert words_of("the cat sat", stop_words=["Cat"]) == ["sat"]
    with pytest.raises(ts.TopicsmithError, match="Did you mean `german`"):
        words_of(text, language="germn")


def test_stemming():
    assert words_of("running runs #running", stem=True) == ["run", "run", "#running"]


def test_phrases_join_adjacent_words_only():
    texts = [f"word{n} New York City and hall, more{n} of other{n}" for n in range(9)]
    corpus = ts.Corpus.from_texts([*texts, "york new", "york", "city"], phrases=True)
    assert corpus.token_lists()[0] == ["word0", "new_york", "city", "hall", "more0", "other0"]
    assert corpus.token_lists()[-3:] == [["york", "new"], ["york"], ["city"]]
    assert ts.Corpus.tokenized_by(corpus.tokenizer, ["NEW york"]).token_lists() == [["new_york"]]


def test_pretokenized_text_is_not_filtered():
    assert words_of(" The  a\tC++ 7 ", pretokenized=True) == ["The", "a", "C++", "7"]


def test_pruning_options():
    texts = ["all two rare rare rare", "all two", "all one", "all"]

    def kept(**options):
        return ts.Corpus.from_texts(texts, language=None, **options).vocabulary

    assert kept() == ["all", "one", "rare", "two"]
    assert kept(min_df=2) == kept(min_df=0.5) == ["all", "two"]
    assert kept(max_df=0.5) == kept(max_df=2) == ["one", "rare", "two"]
    assert kept(max_words=1) == ["all"]
    assert kept(max_words=1, rank_by="tfidf") == ["rare"]
    with pytest.raises(ts.TopicsmithError, match="min_df"):
        kept(min_df=2.5)


def test_default_pruning_drops_rare_and_ubiquitous_words_of_a_large_corpus():
    texts = [
        f"said once{n} " + " ".join(f"w{(n * 20 + j) % 2500}" for j in range(20))
        for n in range(500)
    ]
    assert set(ts.Corpus.from_texts(texts).vocabulary) == {f"w{n}" for n in range(2500)}


def test_default_pruning_never_guts_a_corpus():
    assert ts.Corpus.from_texts([f"only{n} here{n}" for n in range(300)]).n_tokens == 600
    assert ts.Corpus.from_texts(["tea cup"] * 300).vocabulary == ["cup", "tea"]


def test_tokens_and_counts_are_taken_as_given():
    corpus = ts.Corpus.from_tokens([["b", "The", "b"], [], ["new york"]])
    assert corpus.token_lists() == [["b", "The", "b"], [], ["new york"]]
    counts = np.array([[2, 0, 1], [0, 0, 0]])
    for matrix in counts, sparse.csc_matrix(counts), counts.astype(float):
        corpus = ts.Corpus.from_counts(matrix, {"y": 1, "z": 0, "x": 2})
        assert corpus.vocabulary == ["z", "y", "x"]
        assert np.array_equal(corpus.counts().toarray(), counts)


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ([[0.5, 1]], "whole"),
        ([[-1, 1]], "whole"),
        ([[1_200_000_000] * 2], "2,400,000,000"),
        ([[1]], "columns"),
    ],
)
def test_bad_counts_are_refused(counts, words):
    with pytest.raises(ts.DataError, match=words):
        ts.Corpus.from_counts(counts, ["a", "b"])


def test_columns_must_have_a_value_per_document():
    with pytest.raises(ts.DataError, match="`authors` has 1 items for 2 documents"):
        ts.Corpus.from_tokens([["a"], ["b"]], authors=[["Ann"]])


def test_lists_written_as_text_are_split():
    authors = ["A One; B Two", "Two, B", "A One, B Two and C Three", ""]
    corpus = ts.Corpus.from_texts(["x"] * 4, authors=authors)
    entries = corpus.entries("authors", corpus.tokenizer)
    assert entries.vocabulary.to_list() == ["A One", "B Two", "C Three", "Two, B"]
    assert list(entries.lengths) == [2, 1, 3, 0]


def test_taking_rows_keeps_the_vocabulary_and_columns():
    corpus = ts.Corpus.from_texts(["red pie", "", "blue sea"], id=["a", "b", "c"])
    part = corpus[[2, 0]]
    assert part.token_lists() == [["blue", "sea"], ["red", "pie"]]
    assert part.columns["id"].to_list() == ["c", "a"]
    assert corpus[:1].vocabulary == corpus.vocabulary


def test_a_corpus_of_many_blocks_matches_plain_python():
    rng = np.random.default_rng(0)
    pieces = np.array(["the", "cat,dog", "", "Emu", "fox\nof"])
    docs = [rng.choice(pieces, size) for size in rng.integers(0, 90, 6000)]
    assert sum(map(len, docs)) > 3 * tokens_module.BLOCK_TOKENS
    gives = dict(zip(pieces, ([], ["cat", "dog"], [], ["emu"], ["fox"]), strict=True))
    expected = [[word for piece in doc for word in gives[piece]] for doc in docs]
    assert ts.Corpus.from_texts([" ".join(doc) for doc in docs]).token_lists() == expected


BITS = [
    *"ab É#@&;:/.'’\n\t\x1c😀\u0301\ud83dΣᎠ\ua7dc\xa0",
    "&amp",
    "&lt;",
    "www.",
    "n't",
    "http://",
    "7",
    "_",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(BITS), max_size=20).map("".join), max_size=6))
def test_a_text_is_tokenised_the_same_alone_or_with_others(texts):
    rules = ts.Corpus.from_texts(texts).tokenizer
    among_many = ts.Corpus.tokenized_by(rules, texts + [""] * FEW_BYTES).token_lists()
    alone = [ts.Corpus.tokenized_by(rules, [text]).token_lists()[0] for text in texts]
    assert among_many[: len(texts)] == alone == [*map(rules.words, texts)]


ADDRESS = (
    r"(?:https?|ftp)://\S*|(?-u:\b)(?:www\.|pic\.twitter\.com/)\S+"
    r"|[\w.+-]+@[\w-]+\.[\w.-]+|(?-u:\B)@\w+"
)
PICTURE = r"\p{Extended_Pictographic}\p{Emoji_Modifier}?"
WORD = rf"[a-z]+n't|#?\w+|\p{{Regional_Indicator}}{{2}}|{PICTURE}(?:\u200d{PICTURE})*"
TRIVIAL = r"^#?(?:[\d_\p{M}\p{Cf}]+|[\p{Latin}\p{Cyrillic}\p{Greek}])$"


def test_words_are_what_regular_expressions_find():
    bits = [*"abnt é#@@:/..'\n\t\x1c\0\x85_-+1٣я\u0483中😀🏽\u200d🇩🇪❤", "n't", "a@b.c", "www."]
    bits += ["http://", "https://", "ftp://", "pic.twitter.com/", "pic.twit"]
    rng = np.random.default_rng(0)
    picks = rng.integers(len(bits), size=(20_000, 12)).tolist()
    texts = pl.Series(["".join(bits[n] for n in own) for own in picks])
    words = texts.str.replace_all(ADDRESS, " ").str.extract_all(WORD)
    for rules, expected in (
        (Tokenizer(keep_trivial=True), words),
        (Tokenizer(), words.list.filter(~pl.element().str.contains(TRIVIAL))),
        (PRETOKENIZED, texts.str.extract_all(r"\S+")),
    ):
        corpus = ts.Corpus.tokenized_by(rules, texts)
        assert corpus.token_lists() == expected.to_list()
        assert list(map(rules.words, texts[:2000])) == expected[:2000].to_list()
        assert corpus.vocabulary == sorted(set(corpus.vocabulary))


def test_every_character_is_folded_and_classified():
    known = [c for c in map(chr, range(0x20000)) if unicodedata.category(c) not in ("Cn", "Cs")]
    texts = [f"a{c}B" for c in known if c not in "\u00ad\ufeff\ufe0e\ufe0f\u2060™℠®©’"]
    cased = pl.Series(texts).str.normalize("NFKC").to_list()
    folded = pl.Series(map(str.casefold, cased)).str.normalize("NFKC").str.to_lowercase()
    expected = folded.str.replace_all(ADDRESS, " ").str.extract_all(WORD).to_list()
    assert ts.Corpus.tokenized_by(Tokenizer(keep_trivial=True), texts).token_lists() == expected


def test_a_character_newer_than_python_is_folded():
    assert words_of("\ua7dca\ua7dc") == ["\u019ba\u019b"]
