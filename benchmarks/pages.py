"""How large are the pages of large results, and how soon do they open?"""

from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

import topicsmith as ts
from benchmarks.common import print_head, print_row, print_target, timed
from tests.browser import chromium, visit

N_DOCUMENTS, N_TOPICS, N_OPENINGS = 1_000_000, 500, 3
BRIEFLY = {"inference": "gibbs", "n_sweeps": 20}  # a page's size owes little to a fit's quality


def _cases(data: Path):
    """Each case's name, and a function that makes its page."""
    tweets = ts.read(data / "crisis-tweets.parquet")
    many = tweets[np.arange(N_DOCUMENTS) % len(tweets)]
    model = ts.LDA(N_TOPICS, **BRIEFLY).fit(tweets)
    model.transform(tweets[:10])  # compiles
    name = f"{N_TOPICS} topics, crisis-tweets repeated to {N_DOCUMENTS:,} documents"
    yield name, partial(model.report, many)
    papers = ts.read(data / "acl-abstracts.parquet")
    model = ts.ExpertTagTopic(50, **BRIEFLY).fit(papers)
    model.transform(papers[:10])
    yield "Topics and experts, acl-abstracts", partial(model.report, papers)
    yield "Events, nyc-tweets", ts.Warble().fit(ts.read(data / "nyc-tweets.parquet")).report


def _write(make, path: Path) -> None:
    make().save(path)


def _seconds_to_open(browser, path: Path, faults: list[str]) -> float:
    """From the start of navigation until a frame is drawn after the page's scripts have run."""
    tab = visit(browser, path, faults)
    drawn = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
    milliseconds = tab.evaluate(f"{drawn}.then(() => performance.now())")
    tab.close()
    return milliseconds / 1000


def run(data: Path) -> None:
    print_head("Pages", "Page", "Seconds to write", "MB", "Seconds to open", "Errors")
    sizes, openings = [], []
    with TemporaryDirectory() as folder, chromium() as browser:
        path = Path(folder) / "page.html"
        for name, make in _cases(data):
            seconds, faults = timed(partial(_write, make, path))[0], []
            sizes.append(path.stat().st_size / 1e6)
            times = [_seconds_to_open(browser, path, faults) for _ in range(N_OPENINGS)]
            openings.append(median(times))
            print_row(name, *(f"{x:.1f}" for x in (seconds, sizes[-1], openings[-1])), len(faults))
    print_target("Largest page", f"{max(sizes):.1f} MB", "15 MB", max(sizes) <= 15)
    print_target("Slowest to open", f"{max(openings):.1f} s", "2 s", max(openings) <= 2)
