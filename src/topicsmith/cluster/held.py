"""Texts that the workers hold, while the tokeniser and the vocabulary are learnt from them."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any, TypeVar

from topicsmith.cluster.tasks import FAN_IN, Cluster, Future
from topicsmith.corpus.learning import HeldHere
from topicsmith.corpus.stored import StoredColumn

Sum = TypeVar("Sum")


class HeldByWorkers:
    """Steps wait for the next total, and then run as one task: raw text never outlives that."""

    def __init__(self, cluster: Cluster, columns: list[StoredColumn]) -> None:
        self._cluster, self._columns = cluster, columns
        self._runs: list[Future] = []
        self._steps: list[Callable[[Any], Any]] = []

    def change(self, step: Callable[[Any], Any]) -> None:
        self._steps.append(step)

    def settled(self) -> list[Future]:
        submit = self._cluster.submit
        if self._steps:
            steps, self._steps = self._cluster.keep(self._steps), []
            self._runs = [submit(_changed, steps, run) for run in self._runs] or [
                submit(partial(_read, column), steps) for column in self._columns
            ]
        return self._runs

    def total(self, statistic: Callable[[Any], Sum]) -> Sum:
        cluster, runs = self._cluster, self.settled()
        kept = cluster.keep(statistic)
        sums = [cluster.submit(_total, kept, run) for run in runs]
        cluster.finish(sums)  # of several faults in the files, the first is the one to report
        while len(sums) > 1:
            groups = (sums[n : n + FAN_IN] for n in range(0, len(sums), FAN_IN))
            sums = [cluster.submit(partial(reduce, add), group) for group in groups]
        total: Sum = cluster.result(sums[0])
        return total


def _read(column: StoredColumn, steps: list[Callable[[Any], Any]]) -> list[Any]:
    return _changed(steps, column.runs())


def _changed(steps: list[Callable[[Any], Any]], values: Any) -> list[Any]:
    return [reduce(lambda value, step: step(value), steps, value) for value in values]


def _total(statistic: Callable[[Any], Sum], values: list[Any]) -> Sum:
    return HeldHere(values).total(statistic)
