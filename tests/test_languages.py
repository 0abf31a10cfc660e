"""Function words are found without being told, and scripts without spaces are divided."""

import pytest

import topicsmith as ts
from topicsmith.corpus import segmenting
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.report.excerpts import excerpts

JAPANESE = "今日は天気がいいので公園に散歩に行きました。東京の公園は桜が有名です。"
CHINESE = "我们在北京的大学学习语言，他们也在这里的图书馆看书。"
THAI = "ฉันไปที่ตลาดและซื้อผลไม้กับน้ำของโรงเรียน"
ENGLISH = "The boats were in the harbour, and we could not see them from where we had been before."
GERMAN = "Die Boote lagen im Hafen, und wir konnten sie von der Stadt aus nicht mit dem Glas sehen."
FINNISH = "Veneet olivat satamassa ja kalastajat olivat torilla, mutta tuuli ja sade yltyivät."


@pytest.mark.parametrize(
    ("text", "language", "kept", "dropped"),
    [
        (JAPANESE, "japanese", "天気 公園 散歩 東京 桜", "は が ので です"),
        (CHINESE, "chinese", "北京 大学 语言", "我们 的 在"),
        (THAI, "thai", "ตลาด ซื้อ น้ำ", "ฉัน และ ของ"),
    ],
)
def test_scripts_without_spaces_are_divided_into_words(text, language, kept, dropped):
    corpus = ts.Corpus.from_texts([text, ""])
    assert corpus.tokenizer.language == language
    assert set(kept.split()) <= set(corpus.vocabulary)
    assert not set(dropped.split()) & set(corpus.vocabulary)
    assert corpus.token_lists()[1] == []
    assert kept.split()[-1] not in ts.read([text], stop_words=kept.split()[-1:]).vocabulary


def test_other_words_are_as_they_would_be_without_segmenting():
    text = "iPhoneを東京で #東京タワー won't 😀 https://example.org/東京 snake_case"
    words = ts.Corpus.from_texts([text], language=None).token_lists()[0]
    assert words == ["iphone", "を", "東京", "で", "#東京タワー", "won't", "😀", "snake_case"]


def test_a_saved_model_segments_new_text(tmp_path):
    ts.LDA(2, n_sweeps=5).fit([JAPANESE, "東京の電車は混雑しています。"]).save(tmp_path / "m")
    row = ts.load(tmp_path / "m").label(["公園の桜"]).row(0, named=True)
    assert (row["n_tokens"], row["n_unknown"]) == (2, 0)


def test_a_page_marks_words_and_not_whole_sentences():
    rules = ts.Corpus.from_texts([JAPANESE]).tokenizer
    found = excerpts(["東京の公園は広い。 A park.", ""], [{"公園"}, {"公園"}], rules)
    assert found == [["東京の", "公園", "は広い。 A park."], [""]]


def test_rules_saved_without_segmenting_never_segment():
    saved = ts.Corpus.from_texts([ENGLISH] * 50 + ["東京の公園"]).tokenizer.to_json()
    assert saved.pop("segment") is False
    corpus = ts.Corpus.tokenized_by(Tokenizer.from_json(saved), ["東京の公園"])
    assert corpus.token_lists() == [["東京の公園"]]


def test_without_the_extra_its_name_is_given(monkeypatch, capsys):
    rules = ts.Corpus.from_texts([JAPANESE]).tokenizer
    monkeypatch.setattr(segmenting, "find_spec", lambda name: None)
    for text in JAPANESE, CHINESE, THAI, "我喜欢猫":
        with pytest.raises(ts.DataError, match=r"topicsmith\[segment\].*--pretokenized"):
            ts.Corpus.from_texts([text])
    with pytest.raises(ts.DataError, match=r"topicsmith\[segment\]"):
        ts.Corpus.tokenized_by(rules, [JAPANESE])
    assert ts.Corpus.tokenized_by(rules, ["red pie"]).n_tokens == 2
    ts.Corpus.from_texts([ENGLISH] * 5 + [JAPANESE])
    assert "topicsmith[segment]" in capsys.readouterr().err


@pytest.mark.parametrize(("text", "language"), [(ENGLISH, "english"), (GERMAN, "german")])
def test_a_clear_language_needs_no_note(text, language, capsys):
    assert ts.Corpus.from_texts([text] * 30).tokenizer.language == language
    assert capsys.readouterr().err == ""


def test_a_language_without_a_list_gets_advice(capsys):
    ts.Corpus.from_texts([FINNISH] * 30)
    advice = capsys.readouterr().err
    assert "--language" in advice and "--stop-words" in advice and "olivat" in advice
    corpus = ts.Corpus.from_texts([FINNISH], language="finnish", stem=True, stop_words=["ja"])
    assert "satam" in corpus.vocabulary and "ja" not in corpus.vocabulary


def test_two_languages(capsys):
    texts = [ENGLISH] * 30 + [GERMAN] * 15
    assert "der" in ts.Corpus.from_texts(texts).vocabulary
    assert "--language english,german" in capsys.readouterr().err
    both = ts.Corpus.from_texts(texts, language="english,german").vocabulary
    assert {"boats", "boote"} <= set(both) and not {"the", "der"} & set(both)
