"""`topicsmith demo`."""

from pathlib import Path
from tempfile import mkdtemp

import topicsmith as ts
from topicsmith.cli.app import command
from topicsmith.cli.commands.events import print_events
from topicsmith.cli.options import Output, Seed, Threads
from topicsmith.cli.printing import print_topics
from topicsmith.notes import note, quiet
from topicsmith.storage.atomic import check_folder, together

_N_EVENTS = 12
_TOPICS, _EVENTS = "Topics in Python's docstrings", "Events in a simulated city"


@command
def demo(
    *, out: Path | None = None, seed: Seed = 0, threads: Threads = -1, output: Output = Output()
) -> None:
    """Find topics in the docstrings of Python's standard library, and events in a simulated city.

    Parameters
    ----------
    out
        A folder for the texts, the model, the labels, the city, its events and the pages; a new
        temporary one unless given.
    """
    from topicsmith.api.reporting import contents

    out = out or Path(mkdtemp(prefix="topicsmith-demo-"))
    check_folder(out, ["index.html"])
    with together(out):
        links = [
            _find_topics(out, seed, threads, output.json),
            _find_events(out, seed, threads, shown=not output.json),
        ]
        page = (out / "index.html").resolve()
        about = "Two pages, made on this computer just now"
        contents("topicsmith demo", about, links).save(page)
    note("\nTry your own text: topicsmith fit YOUR.csv --out your.topics --report your.html")
    note("Or your own posts: topicsmith events YOUR.csv --out found")
    note("\nThe inputs and results are beside this page. Open it in a browser:")
    (note if output.json else print)(str(page))


def _find_topics(out: Path, seed: int, threads: int, as_json: bool) -> tuple[str, str, str]:
    from topicsmith.corpus.docstrings import standard_library_docstrings
    from topicsmith.storage.tables import write_table

    docstrings = standard_library_docstrings()
    corpus = ts.read(docstrings)
    source = f"{len(corpus):,} docstrings of Python's standard library"
    note(f"Finding topics in {source}.")
    model = ts.LDA(random_state=seed, n_jobs=threads).fit(corpus)
    print_topics(model.topics().to_dicts(), as_json)
    write_table(docstrings, out / "docstrings.csv")
    model.save(out / "docstrings.topics")
    write_table(model.label(corpus), out / "docstring-labels.csv")
    model.report(corpus, title=_TOPICS).save(out / "topics.html")
    return "topics.html", _TOPICS, f"What {source} are about, with typical examples."


def _find_events(out: Path, seed: int, threads: int, shown: bool) -> tuple[str, str, str]:
    from topicsmith.storage.tables import write_table

    city = ts.simulate_city(n_events=_N_EVENTS, random_state=seed)
    note(f"\nFinding the {_N_EVENTS} events planted in {len(city):,} posts of a simulated city.")
    with quiet():
        detector = ts.Warble(random_state=seed, n_jobs=threads).fit(city)
    if shown:
        print_events(detector.events_.to_dicts())
    write_table(city, out / "city.csv")
    detector.write(out / "city-events", title=_EVENTS)
    about = f"A map and a timeline of {len(city):,} simulated posts. Nothing in them is real."
    return "city-events/report.html", _EVENTS, about
