"""The record of how a fit converged."""

from dataclasses import dataclass, field
from typing import Any

METHODS = "auto", "gibbs", "cvb0", "vb"


@dataclass
class Trace:
    """Per token, by sweep: the log joint probability of tokens and hidden values."""

    sweeps: list[int] = field(default_factory=list)
    log_joint: list[float] = field(default_factory=list)
    bound: list[float] = field(default_factory=list)  # on the log evidence; mean-field Bayes only
    inference: str = "gibbs"

    def restore(self, saved: dict[str, Any]) -> None:
        """Adopt the values of `vars(trace)`, from a checkpoint."""
        self.sweeps = list(map(int, saved["sweeps"]))
        self.log_joint = list(map(float, saved["log_joint"]))
        self.bound = list(map(float, saved["bound"]))
