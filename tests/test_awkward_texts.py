"""Small texts that trip topic models, from the file to the table that a command writes."""

import numpy as np
import polars as pl
import pytest

import topicsmith as ts

ROWS = ["red apple pie", "", "zzz qqq", "ba\u0301nana BANANA", "NA"]


@pytest.fixture
def run(model, command, tmp_path):
    model.save(tmp_path / "m")

    def run(name, content, encoding="utf-8"):
        (tmp_path / "in.csv").write_text(content, encoding=encoding, newline="")
        out = tmp_path / "out.parquet"
        status, _, message = command(name, tmp_path / "m", tmp_path / "in.csv", "--out", out)
        assert status == 0, message
        return pl.read_parquet(out)

    return run


@pytest.mark.parametrize("name", ["label", "score", "anomalies"])
def test_an_untidy_file_gives_the_table_of_a_clean_one(run, name):
    clean = run(name, "id,text\n" + "".join(f"0{n},{text}\n" for n, text in enumerate(ROWS)))
    rows = "".join(f"0{n};{text}\r\n;\r\n" for n, text in enumerate(ROWS))
    assert run(name, f"Our survey;\r\n ID ;TEXT\r\n{rows}", "utf-16").equals(clean)
    assert clean["id"].to_list() == ["00", "01", "02", "03", "04"]
    if name == "anomalies":
        assert clean["anomaly_score"][2] > clean["anomaly_score"][0]
    else:
        result = clean["topic" if name == "label" else "log_likelihood"]
        # An empty sequence has no topic, and has probability 1.
        assert result[1] == (None if name == "label" else 0)
        assert result.gather([0, 2, 3, 4]).is_null().to_list() == [False, True, False, True]
        assert clean["n_unknown"].to_list() == [2, 0, 2, 1, 1]


def test_a_model_matches_hindi_and_decomposed_accents_as_whole_words():
    model = ts.LDA(2, n_sweeps=5).fit(["हिन्दी भाषा", "résumé café"])
    assert model.vocabulary_ == ["café", "résumé", "भाषा", "हिन्दी"]
    table = model.label(["re\u0301sume\u0301", "हिन्दी।"])
    assert table.select("n_tokens", "n_unknown").rows() == [(1, 0), (1, 0)]


def test_one_word_documents_have_a_biterm_label_and_score():
    words = ["tea", "cup", "sea"] * 3
    model = ts.Biterm(2, n_sweeps=5).fit(words)
    assert model.label(words)["topic"].null_count() == 0
    assert np.isfinite(model.score_samples(words)).all()


def test_a_text_has_the_same_tokens_alone_and_among_many():
    """A few texts are tokenised by Python's `re`, and many by Polars."""
    characters = map(chr, [*range(0x250), *range(0x2010, 0x2028), ord("€")])
    texts = [f"{c} #{c} ab{c}cd 1{c} {c}@ann {c}www.x.org/{c}y{c} é{c}@x.org" for c in characters]
    among = ts.Corpus.from_texts(texts, min_df=1, max_df=1.0)
    alone = (ts.Corpus.tokenized_by(among.tokenizer, [text]).token_lists()[0] for text in texts)
    assert list(alone) == among.token_lists()
