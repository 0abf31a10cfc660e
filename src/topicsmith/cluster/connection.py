"""Reaching a cluster: the user's client, a scheduler's address, or workers started here."""

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import distributed
from distributed.deploy.utils import nprocesses_nthreads
from distributed.utils import silence_logging_cmgr

from topicsmith.cluster.tasks import Cluster
from topicsmith.engine.workers import thread_count
from topicsmith.errors import ClusterError

LOCAL = "local"
_LOOPBACK = "127.0.0.1"
_SILENT = logging.CRITICAL + 1  # Dask's errors reach us, and we word them
_SECONDS_TO_ANSWER = 5


@contextmanager
def connect(client: Any, n_jobs: int | None = -1) -> Iterator[Cluster]:
    """What is started or opened here is closed again; what the user brought is left running."""
    if isinstance(client, Cluster):
        yield client
        return
    with ExitStack() as opened:
        if isinstance(client, str) and client == LOCAL:
            client = opened.enter_context(local_workers(thread_count(n_jobs, 2**16)))
        if isinstance(client, str | distributed.deploy.cluster.Cluster):
            opened.enter_context(silence_logging_cmgr(_SILENT))
            client = opened.enter_context(_dial(client))
        if not isinstance(client, distributed.Client) or client.asynchronous:
            raise ClusterError(
                'client is a dask.distributed.Client, the address of its scheduler, or "local"; '
                f"not {client!r}."
            )
        yield Cluster(client)


@contextmanager
def local_workers(n_threads: int) -> Iterator[Any]:
    """Worker processes with this many threads between them, which listen on loopback alone."""
    n_workers, threads_each = nprocesses_nthreads(n_threads)
    workers = distributed.LocalCluster(
        n_workers=n_workers,
        threads_per_worker=threads_each,
        host=_LOOPBACK,
        # Even without a dashboard, the scheduler would serve HTTP on every interface.
        dashboard_address=f"{_LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,  # equal shares of memory would kill a worker while the machine has room
        silence_logs=_SILENT,
        # Ctrl-C reaches every process of a terminal, and Dask would start a dead worker again.
        preload=["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"],
    )
    with workers:
        try:
            yield workers
        except BaseException:
            workers.sync(_kill, list(workers.workers.values()))
            raise


async def _kill(nannies: list[Any]) -> None:
    """Closing would wait for the tasks that are running."""
    await asyncio.gather(*(nanny.close(timeout=0.1) for nanny in nannies), return_exceptions=True)


def _dial(address: Any) -> Any:
    try:
        if isinstance(address, str):
            with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has an event loop
                thread.submit(asyncio.run, _greet(address)).result()
        return distributed.Client(address, set_as_default=False)
    except (OSError, EOFError) as error:
        raise ClusterError(
            f"No Dask scheduler answers at {address}. Check the address, and that it is running."
        ) from error
    except (ValueError, TypeError) as error:
        raise ClusterError(
            f"Cannot use the cluster `{address}`: {error}. Give an address such as "
            "tcp://scheduler:8786, or local."
        ) from error


async def _greet(address: str) -> None:
    """A client would wait for ever on something that takes the connection and says nothing."""
    security = distributed.Security().get_connection_args("client")
    async with (
        asyncio.timeout(_SECONDS_TO_ANSWER),
        distributed.rpc(address, connection_args=security) as scheduler,
    ):
        if (await scheduler.identity())["type"] in ("Worker", "Nanny"):
            raise ValueError("that is a worker, not the scheduler")
