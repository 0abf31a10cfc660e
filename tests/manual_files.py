"""Small files with the names, columns and words that the manual's examples use."""

import gzip

import networks
import numpy as np
import polars as pl
from scipy import sparse
from scipy.io import mmwrite

import topicsmith as ts

NEWS = {
    "sport": "goal match cup final tickets team",
    "politics": "vote senate law party minister poll",
    "travel": "bag lost gate luggage pilot flights",
}
RESEARCH = {
    "wmt": "low resource translation parallel bilingual decoder alignment transfer pivot bleu",
    "iwslt": "speech recognition acoustic speaker audio spoken phoneme accent noise transcript",
    "bionlp": "clinical protein gene patient medical drug disease notes trial symptom",
}


def write_files(folder):
    rng = np.random.default_rng(0)
    posts = _posts(rng)
    posts.write_csv(folder / "posts.csv")
    posts.head(20).write_csv(folder / "new.csv")
    (folder / "posts").mkdir()
    for number, part in enumerate(posts.iter_slices(500)):
        part.write_parquet(folder / "posts" / f"part-{number}.parquet")
    _papers(rng).write_csv(folder / "papers.csv")
    (folder / "mine.nomm").write_text(networks.LDA)
    _write_counts(folder, rng.poisson(1, (30, 12)) + np.eye(30, 12, dtype=int))


def _drawn(rng, themes, n_texts, length):
    names = rng.choice(list(themes), n_texts).tolist()
    return names, [" ".join(rng.choice(themes[name].split(), length)) for name in names]


def _posts(rng):
    city = ts.simulate_city(800, n_days=2, n_events=2).drop("event")
    labels, words = _drawn(rng, NEWS, len(city), 3)
    first_words = city["text"].str.split(" ").list.head(3).list.join(" ")
    hashtags = " #" + pl.Series(labels)
    return city.with_columns(
        text=first_words + " " + pl.Series(words) + hashtags, label=pl.Series(labels)
    )


def _papers(rng):
    tags, abstracts = _drawn(rng, RESEARCH, 150, 15)
    authors = [f"{tag} author {rng.integers(4)}; guest {rng.integers(9)}" for tag in tags]
    titles = [" ".join(abstract.split()[:3]) for abstract in abstracts]
    return pl.DataFrame(
        {"title": titles, "abstract": abstracts, "authors": authors, "keywords": tags}
    )


def _write_counts(folder, counts):
    words = [f"word{number}" for number in range(counts.shape[1])]
    for name in "vocab.txt", "vocab.kos.txt":
        (folder / name).write_text("\n".join(words))
    lines = [f"{number}\t{word}\t1" for number, word in enumerate(words)]
    (folder / "dictionary.txt").write_text("\n".join([str(len(counts)), *lines]))
    cells = [f"{doc + 1} {word + 1} {counts[doc, word]}" for doc, word in np.argwhere(counts)]
    uci = "\n".join([*map(str, counts.shape), str(len(cells)), *cells])
    (folder / "docword.kos.txt.gz").write_bytes(gzip.compress(uci.encode()))
    bags = [[f"{word}:{row[word]}" for word in np.flatnonzero(row)] for row in counts]
    (folder / "ap.dat").write_text("\n".join(" ".join([str(len(bag)), *bag]) for bag in bags))
    with (folder / "corpus.mm").open("wb") as file:
        mmwrite(file, sparse.coo_array(counts))
