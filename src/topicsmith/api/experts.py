"""Expert search, for any model with authors."""

from topicsmith.api.expert_index import ExpertIndex


class ExpertSearch(ExpertIndex):
    """What can be asked of a model with authors."""
