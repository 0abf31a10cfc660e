"""The thesis's words: each event, and the background, has its own mix of shared topics."""

import numpy as np

from topicsmith.engine.special import digamma, gammaln
from topicsmith.events.arrays import Floats
from topicsmith.events.members import Members
from topicsmith.events.posts import Posts

_PRIOR = 0.1  # of both a mix and a topic (table 5.2)


class SharedTopics:
    """A word's topic is summed out given its post's event, which tightens the thesis's bound.

    `topic_word` is where the topics start and, unless they are `learnt`, where they stay.
    """

    def __init__(self, pairs: Members, posts: Posts, topic_word: Floats, learnt: bool) -> None:
        from scipy import sparse  # slow to import

        self._n_pairs, self._learnt, self._weights = len(pairs.post), learnt, posts.weights
        both = pairs + Members.of_lists([np.arange(len(posts))])
        pair, position = both.words(posts)
        keys = both.event[pair] << 32 | posts.words.ids[position]
        keys, cell = np.unique(keys, return_inverse=True)
        self._cells = keys >> 32, keys & 0xFFFFFFFF  # (component, word)
        self._uses = sparse.csr_array(
            (np.ones(len(cell)), (pair, cell)), shape=(len(both.post), len(keys))
        )
        self._phi = np.maximum(topic_word, 1e-30)  # exp E log, like _theta
        self._theta = np.ones((both.n_events, len(topic_word)))
        self.topic_word = topic_word
        self._sum_out_topics()

    def update(self, weights: Floats, outside: Floats) -> None:
        from scipy import sparse

        used = self._uses.T @ np.concatenate([weights, outside * self._weights])
        shape = len(self._theta), self._phi.shape[1]
        scaled = sparse.csr_array((used / self._chance, self._cells), shape=shape)
        mixes = self._theta * (scaled @ self._phi.T)
        topics = self._phi * (scaled.T @ self._theta).T
        self._theta, self.mixes, self._divergence = _dirichlets(mixes)
        if self._learnt:
            self._phi, self.topic_word, divergence = _dirichlets(topics)
            self._divergence += divergence
        self._sum_out_topics()

    def scores(self) -> tuple[Floats, Floats | None]:
        """Of each pair, and of each post in the background."""
        logs = self._uses @ np.log(self._chance)
        return logs[: self._n_pairs], logs[self._n_pairs :]

    def divergence(self) -> float:
        return self._divergence

    def _sum_out_topics(self) -> None:
        component, word = self._cells
        self._chance = np.zeros(len(word))
        for theta, phi in zip(self._theta.T, self._phi, strict=True):
            self._chance += theta[component] * phi[word]


def _dirichlets(counts: Floats) -> tuple[Floats, Floats, float]:
    """For each row's posterior: exp E log, and the mean; and their summed KL from the prior."""
    posterior = _PRIOR + counts
    total = posterior.sum(axis=1, keepdims=True)
    logs = digamma(posterior) - digamma(total)
    by_row = gammaln(total) - gammaln(_PRIOR * counts.shape[1])
    by_cell = gammaln(_PRIOR) - gammaln(posterior) + counts * logs
    return np.exp(logs), posterior / total, float(by_row.sum() + by_cell.sum())
