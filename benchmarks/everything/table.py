"""Run the rows, rank the gaps and print the targets."""

import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.common import print_head, print_row, print_target
from benchmarks.everything import applying, finding, fitting
from benchmarks.everything.measuring import Measurement, measure
from benchmarks.everything.rows import Folders, Row

_N_GAPS = 10


class _Result(NamedTuple):
    ratio: float
    seconds: float
    most_seconds: float | None


def run(data: Path, pattern: str = "") -> None:
    _run("Everything", data, pattern, fitting.rows, applying.rows, finding.rows)


def run_large_fits(data: Path, pattern: str = "") -> None:
    """Kept apart, since slow peers run few of their sweeps there, and the text is not real."""
    _run("Large fits", data, pattern, fitting.large_rows)


def _run(title: str, data: Path, pattern: str, *groups: Callable[[Folders], Iterator[Row]]) -> None:
    """Only the rows whose "feature, through, input" the regular expression is found in."""
    sys.dont_write_bytecode = False  # the peers' scripts must find theirs, as ours does
    print_head(
        f"{title}: seconds, and peak MB of a process or MB added by a call",
        *("Feature", "Through", "Input", "Peer", "Its seconds", "Ours", "Ratio"),
        *("Its MB", "Ours", "Quality", "Its", "Ours"),
    )
    with TemporaryDirectory() as scratch:
        folders = Folders(data, Path(scratch))
        rows = (row for group in groups for row in group(folders) if re.search(pattern, str(row)))
        results = {str(row): _race(row) for row in rows}
    if not results:
        raise SystemExit(f"No row matches {pattern!r}.")
    ratios = {name: result.ratio for name, result in results.items()}
    print_head("The smallest leads", "Row", "Ratio")
    for name in sorted(ratios, key=ratios.get)[:_N_GAPS]:
        print_row(name, f"{ratios[name]:.2f}")
    n_slower, mean = sum(ratio < 1 for ratio in ratios.values()), geometric_mean(ratios.values())
    print_target("Rows slower than the peer", f"{n_slower} of {len(ratios)}", "0", not n_slower)
    print_target("Geometric mean", f"{mean:.2f}x", "3x", mean >= 3)
    for name, (_, seconds, most) in results.items():
        if most is not None:
            print_target(name, f"{1e3 * seconds:.2f} ms", f"{1e3 * most:g} ms", seconds < most)


def _race(row: Row) -> _Result:
    race = row.prepare()
    ours = measure(replace(race.ours, warm_up=race.ours.warm_up or race.ours.work))
    peer = min(map(measure, race.peers), key=lambda found: found.seconds)
    ratio = peer.seconds / ours.seconds
    print_row(
        *(row.feature, row.through, row.input, peer.name),
        *(f"{peer.seconds:.3g}", f"{ours.seconds:.3g}", f"{ratio:.2f}"),
        *(f"{peer.megabytes:,.0f}", f"{ours.megabytes:,.0f}"),
        *(race.quality, _quality(peer), _quality(ours)),
    )
    return _Result(ratio, ours.seconds, race.most_seconds)


def _quality(found: Measurement) -> str:
    if found.quality is None:
        return ""
    return f"{found.quality:,.0f}" if abs(found.quality) >= 100 else f"{found.quality:.3f}"
