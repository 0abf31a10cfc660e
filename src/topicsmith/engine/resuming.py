"""A sampler's state between sweeps, for a checkpoint, and back into a sampler just made."""

from typing import Any

from topicsmith.engine.chain import Chain
from topicsmith.engine.updates.base import Update
from topicsmith.storage.trees import POSITIVE, like


def chain_state(sampler: Chain, updates: dict[str, Update]) -> dict[str, Any]:
    of_updates = {name: update.state() for name, update in updates.items()}
    return {"updates": of_updates, "priors": sampler.priors} | sampler.saved()


def restore_chain(
    sampler: Chain, updates: dict[str, Update], saved: dict[str, Any], n_sweeps: int
) -> None:
    """Raises LookupError, TypeError or ValueError if `saved` is no state of this sampler."""
    for name, update in updates.items():  # first, as they may have added topics or tokens
        update.restore(saved["updates"][name])
    sampler.set_priors(like(saved["priors"], sampler.priors, POSITIVE))
    sampler.restore(saved, n_sweeps)
