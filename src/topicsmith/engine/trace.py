"""The record of how a fit converged."""

from dataclasses import dataclass, field


@dataclass
class Trace:
    """Per token, by sweep: the log joint probability of tokens and hidden values."""

    sweeps: list[int] = field(default_factory=list)
    log_joint: list[float] = field(default_factory=list)
    bound: list[float] = field(default_factory=list)  # on the log evidence; mean-field Bayes only
    inference: str = "gibbs"
