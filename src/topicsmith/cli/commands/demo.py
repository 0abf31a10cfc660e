"""`topicsmith demo`."""

from pathlib import Path

import topicsmith as ts
from topicsmith.cli.app import Seed, Threads, app
from topicsmith.cli.commands.events import print_events
from topicsmith.cli.options import Output
from topicsmith.cli.printing import print_topics
from topicsmith.notes import note, quiet

_N_EVENTS = 12


@app.command(sort_key=0)
def demo(
    *, out: Path | None = None, seed: Seed = 0, threads: Threads = -1, output: Output = Output()
) -> None:
    """Find topics in the docstrings of Python's standard library, and events in a simulated city.

    Parameters
    ----------
    out
        A folder in which to keep the texts, the model and the labels, and the city and its events.
    """
    from topicsmith.corpus.docstrings import standard_library_docstrings
    from topicsmith.storage.tables import write_table

    with quiet(output.quiet):
        if out is not None:
            out.mkdir(parents=True, exist_ok=True)
        docstrings = standard_library_docstrings()
        corpus = ts.read(docstrings)
        note(f"Finding topics in {len(corpus):,} docstrings of Python's standard library.")
        model = ts.LDA(random_state=seed, n_jobs=threads).fit(corpus)
        print_topics(model.topics().to_dicts(), output.json)
        if out is not None:
            write_table(docstrings, out / "docstrings.csv")
            model.save(out / "docstrings.topics")
            write_table(model.label(corpus), out / "docstring-labels.csv")
            note(f"Saved the texts, the model and the labels in {out}.")
        _find_events(out, seed, threads, shown=not output.json)
        note("Try your own text: topicsmith fit YOUR.csv --out your.topics")
        note("Or your own posts: topicsmith events YOUR.csv --out found")


def _find_events(out: Path | None, seed: int, threads: int, shown: bool) -> None:
    from topicsmith.storage.tables import write_table

    city = ts.simulate_city(n_events=_N_EVENTS, random_state=seed)
    note(f"\nFinding the {_N_EVENTS} events planted in {len(city):,} posts of a simulated city.")
    with quiet():
        detector = ts.Warble(random_state=seed, n_jobs=threads).fit(city)
    if shown:
        print_events(detector.events_.to_dicts())
    if out is not None:
        write_table(city, out / "city.csv")
        detector.write(out / "city-events")
        note(f"Saved the city and its events in {out}.")
