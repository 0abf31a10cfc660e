"""Held-out likelihood, as models offer it."""

from topicsmith.api.base import TextModel


class Scoring(TextModel):
    """A model that gives documents a probability."""
