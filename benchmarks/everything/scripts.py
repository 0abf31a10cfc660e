"""The peers' whole scripts: `python -m benchmarks.everything.scripts JOB ARGUMENT...`."""

import csv
import gzip
import sys
from pathlib import Path

from benchmarks.everything import peers


def _texts(path):
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", newline="") as file:
        return [row["text"] for row in csv.DictReader(file)]


def _write(path, **columns):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def topics(tool, model):
    print(*map(" ".join, getattr(peers, tool).load(model).top_words()), sep="\n")


def label(tool, model, data, out):
    shares = getattr(peers, tool).load(model).transform(peers.tokenized(_texts(data)))
    _write(out, topic=shares.argmax(axis=1).tolist(), probability=shares.max(axis=1).tolist())


def score(model, data, out):
    evaluate = peers.Topica.load(model).model.evaluate
    _write(out, log_likelihood=[evaluate([t.split()])["log_likelihood"] for t in _texts(data)])


def update(model, data, out):
    peers.ScikitLearn.load(model).update(peers.tokenized(_texts(data))).save(out)


def report(tool, model, data, out):
    peers.write_page(getattr(peers, tool).load(model), peers.tokenized(_texts(data)), out)


def compare(data, stop_words, sizes, n_sweeps):
    dropped = set(Path(stop_words).read_text().split())
    documents = [[w for w in words if w not in dropped] for words in peers.tokenized(_texts(data))]
    print(peers.best_size(documents, [*map(int, sizes.split(","))], int(n_sweeps)))


def anomalies(model, data, out):
    _write(out, anomaly_score=peers.Neighbours.load(model).anomalies(_texts(data)).tolist())


def experts(model, query):
    print(*peers.Voting.load(model).experts(query).items(), sep="\n")


def events(data, out, n_sweeps):
    import polars as pl

    labels, words = peers.clustered_posts(pl.read_csv(data, try_parse_dates=True), int(n_sweeps))
    _write(out, event=labels.tolist())
    print(*words, sep="\n")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
