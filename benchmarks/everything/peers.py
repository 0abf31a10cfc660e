"""What a competent user would write with other tools. Each imports its library when first used."""

import pickle
import re
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

_WORD = re.compile(r"\w\w+")


def tokenized(texts):
    """Stop words can stay: a fitted model passes over the words that it does not know."""
    return [_WORD.findall(text.lower()) for text in texts]


class Pickled:
    def save(self, path):
        Path(path).write_bytes(pickle.dumps(self))

    @staticmethod
    def load(path):
        return pickle.loads(Path(path).read_bytes())


class Tomotopy:
    name = "tomotopy"

    def __init__(self, model):
        self.model = model

    @classmethod
    def fit(cls, documents, n_topics, n_sweeps):
        import tomotopy

        model = tomotopy.LDAModel(k=n_topics, seed=0)
        for document in filter(None, documents):
            model.add_doc(document)
        with warnings.catch_warnings(action="ignore"):
            model.train(n_sweeps, callback_interval=0)
        return cls(model)

    @classmethod
    def training_shares(cls, documents, n_topics, n_sweeps):
        """From the fit's last state, so with no further sweeps."""
        fitted = cls.fit(documents, n_topics, n_sweeps).model.docs
        shares = np.full((len(documents), n_topics), 1 / n_topics, dtype=np.float32)
        shares[[*map(bool, documents)]] = [document.get_topic_dist() for document in fitted]
        return shares

    @classmethod
    def load(cls, path):
        import tomotopy

        return cls(tomotopy.LDAModel.load(str(path)))

    def save(self, path):
        self.model.save(str(path))

    def topics(self):
        rows = [self.model.get_topic_word_dist(k) for k in range(self.model.k)]
        return np.array(rows), list(self.model.used_vocabs)

    def top_words(self):
        return [[word for word, _ in self.model.get_topic_words(k)] for k in range(self.model.k)]

    def infer(self, documents):
        """The shares, and the log joint, of documents that are not empty."""
        made = [self.model.make_doc(document) for document in documents if document]
        with warnings.catch_warnings(action="ignore"):
            return self.model.infer(made, workers=0 if len(made) > 1 else 1)

    def transform(self, documents):
        shares = np.full((len(documents), self.model.k), 1 / self.model.k)
        shares[[bool(document) for document in documents]] = self.infer(documents)[0]
        return shares


class Topica:
    name = "topica"

    def __init__(self, model):
        self.model = model

    @classmethod
    def fit(cls, documents, n_topics, n_sweeps):
        import topica

        model = topica.LDA(n_topics, alpha_sum=0.1 * n_topics, num_threads=2)
        with warnings.catch_warnings(action="ignore"):
            options = {"num_samples": 1, "keep_theta_draws": False, "progress": False}
            model.fit([*filter(None, documents)], iters=n_sweeps, **options)
        return cls(model)

    @classmethod
    def load(cls, path):
        import topica

        return cls(topica.LDA.load(str(path)))

    def save(self, path):
        self.model.save(str(path))

    def topics(self):
        return self.model.topic_word, list(self.model.vocabulary)

    def top_words(self):
        return self.model.top_words()

    def transform(self, documents):
        return self.model.transform(documents)


class ScikitLearn(Pickled):
    """Online variational LDA, started from the given counts of topics by words."""

    name = "scikit-learn"

    def __init__(self, counts, vocabulary, alpha):
        from scipy.special import digamma
        from sklearn.decomposition import LatentDirichletAllocation
        from sklearn.feature_extraction.text import CountVectorizer

        self.counter = CountVectorizer(analyzer=list, vocabulary=vocabulary)
        self.model = LatentDirichletAllocation(len(counts), doc_topic_prior=alpha, random_state=0)
        self.model.partial_fit(self.counter.transform([vocabulary[:1]]))
        self.model.components_ = counts
        logs = digamma(counts) - digamma(counts.sum(axis=1, keepdims=True))
        self.model.exp_dirichlet_component_ = np.exp(logs)

    def topics(self):
        return self.model.components_, self.counter.vocabulary

    def transform(self, documents):
        return self.model.transform(self.counter.transform(documents))

    def update(self, documents):
        """As if the new documents were as many as the old."""
        self.model.set_params(total_samples=2 * len(documents))
        self.model.partial_fit(self.counter.transform(documents))
        return self


class Mixture(Pickled):
    """Naive Bayes: a mixture's posterior is one sparse product."""

    name = "SciPy, one sparse product"

    def __init__(self, topic_word, vocabulary, sizes):
        self.logs, self.prior = np.log(topic_word.T.copy()), np.log(sizes)
        self.numbers = {word: number for number, word in enumerate(vocabulary)}

    def transform(self, documents):
        from scipy import sparse

        known = [[self.numbers[w] for w in words if w in self.numbers] for words in documents]
        starts = np.cumsum([0, *map(len, known)])
        parts = np.ones(starts[-1]), [word for words in known for word in words], starts
        logs = sparse.csr_array(parts, (len(known), len(self.logs))) @ self.logs + self.prior
        shares = np.exp(logs - logs.max(axis=1, keepdims=True))
        return shares / shares.sum(axis=1, keepdims=True)


class Neighbours(Pickled):
    name = "scikit-learn, TF-IDF's ten nearest"

    def __init__(self, texts):
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.neighbors import NearestNeighbors

        self.weigher = TfidfVectorizer(stop_words="english")
        self.index = NearestNeighbors(n_neighbors=10, metric="cosine", n_jobs=-1)
        self.index.fit(self.weigher.fit_transform(texts))

    def anomalies(self, texts):
        return self.index.kneighbors(self.weigher.transform(texts))[0].mean(axis=1)


class Voting(Pickled):
    """An author gets the sum of their documents' scores among the best twenty."""

    name = "bm25s on every token, voting, with documents and words as evidence"

    def __init__(self, texts, authors):
        import bm25s

        self.index, self.authors = bm25s.BM25(), authors
        self.index.index(documents := tokenized(texts), show_progress=False)
        self.rows, self.words = {}, {}
        for row, (words, names) in enumerate(zip(documents, authors, strict=True)):
            for name in names:
                self.rows.setdefault(name, []).append(row)
                self.words.setdefault(name, set()).update(words)

    def experts(self, query):
        """By author, best first: the score, the best three documents, and the words they share."""
        words = tokenized([query])[0] or [""]
        scores, votes = self.index.get_scores(words), Counter()
        for row in np.argpartition(-scores, 20)[:20]:
            votes.update(dict.fromkeys(self.authors[row], scores[row]))
        return {
            author: (
                float(score),
                sorted(self.rows[author], key=scores.item, reverse=True)[:3],
                self.words[author].intersection(words),
            )
            for author, score in votes.most_common(10)
        }


def read_counts(path):
    import polars as pl
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(stop_words="english", min_df=2)
    return counter.fit_transform(pl.read_csv(path, columns=["text"])["text"].fill_null(""))


def best_size(documents, sizes, n_sweeps):
    """The number of topics under which tomotopy finds a fifth of the documents likeliest."""
    n_held_out = min(len(documents) // 5, 2000)

    def held_out(n_topics):
        model = Tomotopy.fit(documents[n_held_out:], n_topics, n_sweeps)
        return sum(model.infer(documents[:n_held_out])[1])

    return max(sizes, key=held_out)


def clustered_posts(posts, n_sweeps=0):
    """DBSCAN within 250 metres and an hour: each post's cluster, and each cluster's top words.

    With `n_sweeps` of tomotopy's LDA, neighbours must also have like topics, as in Tweet-SCAN.
    """
    from sklearn.cluster import DBSCAN

    from benchmarks.places import scaled_coordinates

    placed = posts["lat"].is_not_null().to_numpy()
    labels = np.full(len(posts), -1)
    points, metric = scaled_coordinates(posts.filter(placed), 250, 3600), "chebyshev"
    if n_sweeps:
        shares = Tomotopy.training_shares(tokenized(posts["text"]), 30, n_sweeps)
        points, metric = _near_and_alike(points, shares[placed]), "precomputed"
    labels[placed] = DBSCAN(1, min_samples=10, metric=metric, n_jobs=-1).fit_predict(points)
    words = [Counter() for _ in range(labels.max() + 1)]
    for label, own in zip(
        labels[labels >= 0], tokenized(posts["text"].filter(labels >= 0)), strict=True
    ):
        words[label].update(own)
    return labels, [counts.most_common(10) for counts in words]


def _near_and_alike(points, shares):
    """A graph of the points within 1 on each axis, and a Jensen-Shannon distance of 0.8."""
    from scipy import sparse, spatial

    def entropy(rows):
        return -np.einsum("pk,pk->p", rows, np.log2(rows))

    def alike(pairs):
        a, b = pairs.T
        return pairs[entropy((shares[a] + shares[b]) / 2) - (own[a] + own[b]) / 2 <= 0.8**2]

    own, near = (
        entropy(shares),
        spatial.KDTree(points).query_pairs(1, np.inf, output_type="ndarray"),
    )
    pairs = np.concatenate([*map(alike, np.array_split(near, len(near) // 4096 + 1))])
    links = sparse.csr_matrix((np.ones(len(pairs)), pairs.T), (len(points), len(points)))
    return links + links.T + sparse.identity(len(points))


def write_page(model, documents, path):
    """pyLDAvis's page, which has topics and words but no documents."""
    import pyLDAvis

    (topic_word, vocabulary), shares = model.topics(), model.transform(documents)
    counts = Counter(word for document in documents for word in document)
    topic_word = topic_word / topic_word.sum(axis=1, keepdims=True)
    lengths, frequencies = [*map(len, documents)], [counts[word] for word in vocabulary]
    page = pyLDAvis.prepare(topic_word, shares, lengths, vocabulary, frequencies, n_jobs=1)
    pyLDAvis.save_html(page, str(path))
