"""Fitting, scoring and finding events on a Dask cluster. No other folder imports Dask."""

from importlib.util import find_spec

from topicsmith.errors import ClusterError

if find_spec("distributed") is None:
    raise ClusterError('A cluster needs Dask: pip install "topicsmith[cluster]".')
