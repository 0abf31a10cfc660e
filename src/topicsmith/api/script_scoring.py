"""Held-out likelihood of a model that is a script."""

from topicsmith.api.scoring import Scoring
from topicsmith.api.topical import TopicModel


class ScriptScoring(TopicModel, Scoring):
    """Scores the text by whichever methods the script's structure allows."""
