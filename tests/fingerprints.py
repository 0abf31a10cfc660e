"""A model for each kind of kernel. Run as a script, it prints a digest of each one's results."""

import hashlib
import json
import os
from functools import partial

import networks
from oracle import running
from planted import planted

import topicsmith as ts

_model = partial(ts.Model, n_sweeps=40)
SPECIMENS = {
    "dense": partial(ts.LDA, 21, n_sweeps=40),
    "dense, full": partial(ts.LDA, 256, n_sweeps=5),
    "sparse": partial(ts.LDA, 320, n_sweeps=40),
    "two dense loops": partial(_model, networks.LINKED, {"n_topics": 5}),
    "two sparse loops": partial(_model, networks.LINKED, {"n_topics": 70}, strategy="sparse"),
    "experts": partial(_model, networks.EXPERTS, {"n_topics": 5}),
    "hierarchical": partial(_model, networks.HIERARCHICAL, {"n_super": 2, "n_topics": 3}),
}


def fingerprints():
    digests = {}
    for name, make in SPECIMENS.items():
        digest = hashlib.sha256()
        for corpus in planted()[0], planted(n_docs=3, length=900, n_words=9)[0]:
            model = make(n_jobs=2).fit(corpus)
            for array in (*model.assignments_.values(), model.doc_topic_):
                digest.update(array.tobytes())
        digests[name] = digest.hexdigest()
    return digests


def bad_index_is_noticed():
    with running(SPECIMENS["dense"](n_jobs=2), planted()[0]) as (_, sampler):
        sampler.state["word_ids"][5000] = 10_000
        try:
            sampler.sweep()
        except IndexError:
            return True
    return False


if __name__ == "__main__":
    results = fingerprints()
    if os.environ.get("NUMBA_BOUNDSCHECK"):
        results["a bad index is noticed"] = bad_index_is_noticed()
    print(json.dumps(results))
