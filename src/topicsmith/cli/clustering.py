"""The options of commands that can run on a cluster."""

from typing import Annotated

from cyclopts import Parameter

Cluster = Annotated[
    str | None,
    Parameter(help="Run on Dask: a scheduler's address, or local to start workers here."),
]
Shards = Annotated[
    int | None,
    Parameter(help="With --cluster, how many shards to cut the documents into."),
]
