"""A real scheduler and worker processes on loopback, and ways to hurt them."""

import os
import signal
import time

import numpy as np

from topicsmith.cluster.sampler import ShardedSampler


def same_model(one, other):
    return one.trace_.equals(other.trace_) and all(
        np.array_equal(one.parameters_[name], other.parameters_[name])
        for name in one._fit.estimates.counts
    )


def kill_a_worker(client):
    """Without warning, and then wait until its nanny has started another."""
    processes = client.run(os.getpid)
    address = max(processes)
    os.kill(processes[address], signal.SIGKILL)
    deadline = time.monotonic() + 120
    while address in client.nthreads() or len(client.nthreads()) < len(processes):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def before_sweeps(monkeypatch, events):
    """Call `events[n](sampler)`, once, when n sweeps are done. Those reached are removed."""
    sweep = ShardedSampler.sweep

    def watched(sampler, *arguments):
        events.pop(sampler._n_done, bool)(sampler)
        sweep(sampler, *arguments)

    monkeypatch.setattr(ShardedSampler, "sweep", watched)
