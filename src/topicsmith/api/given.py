"""Topics that a user gives, made to stand in for a fit."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from topicsmith.api.base import Arrays, Header
from topicsmith.api.catalogue import shipped_script
from topicsmith.corpus.counts import word_list
from topicsmith.corpus.tokenizer import PRETOKENIZED
from topicsmith.corpus.tokens import column_words
from topicsmith.engine.arrays import at_least
from topicsmith.engine.encoding import Encoding
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.fitted import Fitted, SavedTraining
from topicsmith.engine.fold_in import FoldIn
from topicsmith.engine.priors import LARGEST, SMALLEST, Floats
from topicsmith.engine.trace import Trace
from topicsmith.likelihood import checks
from topicsmith.script.check import read_network
from topicsmith.script.shapes import resolve
from topicsmith.storage.trees import POSITIVE

_TOKENS = 1e12  # so many that the least prior on words adds nothing that float32 can see


@dataclass(frozen=True, eq=False)
class GivenFit(Fitted):
    """LDA's structure with no training documents. `phi` and `alpha` are exactly as given."""

    phi: Floats
    alpha: Floats

    @cached_property
    def parameters(self) -> Any:
        return {"theta": np.zeros((0, len(self.phi))), "phi": self.phi}

    def pack(self) -> tuple[Header, Arrays]:
        arrays: Arrays = {"given/phi": self.phi, "given/alpha": self.alpha}
        return {"given_words": self.encoding.words["phi"]}, arrays


def given_fit(phi: Any, alpha: Any, vocabulary: Iterable[str] | None = None) -> GivenFit:
    """Check the parameters. Without a vocabulary the words are "0", "1" and so on."""
    phi = checks.distributions(phi)
    (n_topics, n_words), alpha = phi.shape, checks.positive("alpha", alpha, len(phi))
    network = read_network(shipped_script("lda"), "lda.nomm")
    words = column_words("phi", n_words, None if vocabulary is None else word_list(vocabulary))
    encoding = Encoding(network, PRETOKENIZED, {"phi": words}, {}, {})
    shapes = resolve(network, {"n_topics": n_topics}, encoding.sizes(0))
    prior = np.clip(alpha, SMALLEST, LARGEST)
    counts = at_least(phi.T * (_TOKENS * np.maximum(prior / prior.sum(), SMALLEST)), POSITIVE)
    priors = {"alpha": prior[None], "beta": np.full((1, 1), SMALLEST)}
    fold_in = FoldIn(Estimates(shapes, priors, {"phi": counts}, {}))
    nothing = {
        name: at_least(np.zeros((0, width)), 0) for name, width in fold_in.output_shapes.items()
    }
    training = SavedTraining(nothing, {"topic": np.zeros(0, dtype=np.int32)})
    return GivenFit(encoding, fold_in, training, Trace([0], [float("nan")]), phi, alpha)


def unpack_given(header: Header, arrays: Arrays) -> GivenFit | None:
    """The fit that `GivenFit.pack` saved, or None if the file holds a trained one."""
    if "given_words" not in header:
        return None
    return given_fit(arrays["given/phi"], arrays["given/alpha"], header["given_words"])
