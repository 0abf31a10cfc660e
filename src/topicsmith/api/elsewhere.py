"""The way from `client=` to a cluster. Dask is imported only if there is a client."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from topicsmith.errors import TopicsmithError, whole_number

if TYPE_CHECKING:
    from topicsmith.cluster.tasks import Cluster


def cluster_of(client: Any, n_jobs: int | None) -> AbstractContextManager["Cluster | None"]:
    if client is None:
        return nullcontext()
    from topicsmith.cluster.connection import connect

    return connect(client, n_jobs)


def shard_count(n_shards: object, client: Any) -> int | None:
    if n_shards is not None and client is None:
        raise TopicsmithError("n_shards (--shards) needs a cluster: give client (--cluster) too.")
    return None if n_shards is None else whole_number("n_shards (--shards)", n_shards, 1)
