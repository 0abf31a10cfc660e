"""Raw text to a pruned corpus, against scikit-learn's CountVectorizer."""

from pathlib import Path

import polars as pl
from sklearn.feature_extraction.text import CountVectorizer

import topicsmith as ts
from benchmarks.common import print_head, print_row, print_target, timed

CORPORA = (
    "20-newsgroups",
    "acl-abstracts",
    "ap-news-raw",
    "crisis-tweets",
    "german-news",
    "tag-my-news",
)


def run(data: Path) -> None:
    print_head(
        "A list of raw texts to a corpus: seconds",
        "Corpus",
        "CountVectorizer",
        "topicsmith",
        "Ratio",
    )
    ratios = []
    for name in CORPORA:
        texts = pl.read_parquet(data / f"{name}.parquet")["text"].to_list()
        tools = (
            lambda texts=texts: CountVectorizer(stop_words="english", min_df=2).fit_transform(
                texts
            ),
            lambda texts=texts: ts.Corpus.from_texts(texts).tokens,
        )
        peer, own = (min(timed(tool)[0] for _ in range(3)) for tool in tools)
        ratios.append(peer / own)
        print_row(name, f"{peer:.3f}", f"{own:.3f}", f"{peer / own:.2f}")
    print_target("Worst corpus", f"{min(ratios):.2f}x", "3x", min(ratios) >= 3)
