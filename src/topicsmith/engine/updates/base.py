"""The shape of an update."""

from abc import ABC, abstractmethod
from typing import Any

from topicsmith.errors import TopicsmithError
from topicsmith.storage.trees import Arrays

MAX_PAIRED = 5_000  # topics, where a matrix of every pair of them is solved
INTERVAL = 10  # sweeps between looks at the state
LEARN_FROM = 30  # earlier counts are near uniform, and would mislead what is fitted to them


class Update(ABC):
    """Keeps one node's kernel arguments current. Making one sets their first values."""

    interval = INTERVAL
    shortest_burn_in = 0  # sweeps, if the trace can look level before the node has settled

    @abstractmethod
    def step(self, settled: bool) -> None:
        """Look at the sampler's state; `settled` is false for the first `LEARN_FROM` sweeps."""

    def log_likelihood(self) -> float:
        """What the node adds to the trace, beyond any Dirichlet evidence."""
        return 0.0

    @abstractmethod
    def state(self) -> Any:
        """For a checkpoint: what steps have changed, but for the sampler's values and priors."""

    @abstractmethod
    def restore(self, saved: Any) -> None:
        """Check and adopt a `state`, before any step."""

    def result(self) -> Arrays:
        """What the fitted model must keep. Asked for once, when sampling is over."""
        return {}


def refuse_many_pairs(node: str, n_topics: int) -> None:
    if n_topics > MAX_PAIRED:
        raise TopicsmithError(
            f"`{node}` relates every pair of topics, so can have at most {MAX_PAIRED:,} of them, "
            f"not {n_topics:,}."
        )
