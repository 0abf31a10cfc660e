"""`topicsmith events`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cyclopts import Parameter

import topicsmith as ts
from topicsmith.cli.app import command
from topicsmith.cli.options import (
    Cluster,
    Columns,
    NoDocuments,
    Output,
    Resume,
    Seed,
    Threads,
    Words,
)
from topicsmith.cli.outputs import refuse_overwriting
from topicsmith.cli.printing import Row, print_aligned, print_json
from topicsmith.cli.resuming import checkpointing
from topicsmith.notes import note

if TYPE_CHECKING:
    from topicsmith.api.events import EventDetector

_SHOWN, _WORDS_SHOWN = 20, 5


@Parameter(name="*", group="For warble")
@dataclass(frozen=True, kw_only=True)
class WarbleOptions:
    min_users: int | None = None
    "The fewest people who make an event; 3 unless given."
    min_strength: float | None = None
    "The least evidence for an event, in nats; 8 unless given."
    max_events: int | None = None
    "Keep only this many events, the strongest."


@Parameter(name="*", group="For tweetscan")
@dataclass(frozen=True, kw_only=True)
class ScanOptions:
    radius_m: float | None = None
    "Metres between neighbours; 250 unless given."
    radius_s: float | None = None
    "Seconds between neighbours; 3600 unless given."
    radius_text: float | None = None
    "Jensen-Shannon distance between neighbours' topics; 0.8 unless given, and 1 ignores text."
    min_posts: int | None = None
    "Neighbours of a core post; 10 unless given."
    user_diversity: float | None = None
    "Distinct users for each of those neighbours; 0.5 unless given."
    pool: str | None = None
    "Learn topics from posts pooled by keyword, hashtag, user or a column, instead of one a post."


@command
def events(
    data: Path,
    /,
    *,
    out: Path,
    method: Literal["auto", "warble", "tweetscan"] = "auto",
    history: Path | None = None,
    time_zone: str | None = None,
    no_documents: NoDocuments = False,
    resume: Resume = False,
    seed: Seed = 0,
    threads: Threads = -1,
    cluster: Cluster = None,
    for_warble: WarbleOptions = WarbleOptions(),
    for_scan: ScanOptions = ScanOptions(),
    columns: Columns = Columns(),
    words: Words = Words(),
    output: Output = Output(),
) -> None:
    """Find what happened, where and when, in posts with a time and a place.

    Parameters
    ----------
    data
        The posts, in any table that `fit` reads, with time, lat, lon and preferably user.
    out
        The folder for posts.csv, events.csv, events.geojson and the page report.html.
    method
        auto is warble, which needs no tuning.
    history
        Earlier posts with the same columns, which show what is usual.
    time_zone
        The zone of times that name none, and of the results, such as Europe/Madrid.
    """
    from topicsmith.api.elsewhere import cluster_of
    from topicsmith.events.files import NAMES, check_folder

    check_folder(out)
    for name in NAMES:
        refuse_overwriting(out / name, data, history)
    detector = _detector(method, for_warble, for_scan)
    detector.set_params(time_zone=time_zone, date_order=columns.date_order)
    detector.set_params(random_state=seed, n_jobs=threads).check()
    with checkpointing(out, resume), cluster_of(cluster, threads) as client:
        corpus = ts.read(data, **columns.for_read(), **words.for_read())
        earlier = history and ts.read(history, tokenizer=corpus.tokenizer, **columns.for_read())
        detector.fit(corpus, history=earlier, client=client)
        detector.write(out, title=f"Events in {data.name}", excerpts=not no_documents)
        found = detector.events_
        (print_json if output.json else print_events)(found.to_dicts())
        note(
            f"Found {len(found):,} event(s), with {found['n_posts'].sum():,} of {len(corpus):,} "
            f"posts. Saved {', '.join(NAMES)} in {out}."
        )


def print_events(found: Sequence[Row]) -> None:
    """The strongest, a line each."""
    if not found:
        return
    head = "event", "posts", "users", f"start ({found[0]['start'].tzinfo})", "hours", "lat", "lon"
    lines = [
        [
            *(f"{event[name]:,}" for name in ("event", "n_posts", "n_users")),
            f"{event['start']:%Y-%m-%d %H:%M}",
            f"{(event['end'].timestamp() - event['start'].timestamp()) / 3600:.1f}",
            *(f"{event[name]:.4f}" for name in ("lat", "lon")),
            " ".join(event["words"][:_WORDS_SHOWN]),
        ]
        for event in found[:_SHOWN]
    ]
    print_aligned([[*head, "words"], *lines], ">>><>>><")


def _detector(method: str, for_warble: WarbleOptions, for_scan: ScanOptions) -> "EventDetector":
    given = {
        owner: {name: value for name, value in asdict(options).items() if value is not None}
        for owner, options in (("warble", for_warble), ("tweetscan", for_scan))
    }
    own = given.pop("tweetscan" if method == "tweetscan" else "warble")
    for owner, others in given.items():
        for name in others:
            raise ts.TopicsmithError(f"--{name.replace('_', '-')} needs --method {owner}.")
    return ts.TweetScan(**own) if method == "tweetscan" else ts.Warble(**own)
