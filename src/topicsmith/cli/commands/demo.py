"""`topicsmith demo`."""

from pathlib import Path

import topicsmith as ts
from topicsmith.cli.app import Seed, Threads, app
from topicsmith.cli.options import Output
from topicsmith.cli.printing import print_topics
from topicsmith.notes import note, quiet


@app.command(sort_key=0)
def demo(
    *, out: Path | None = None, seed: Seed = 0, threads: Threads = -1, output: Output = Output()
) -> None:
    """Find topics in the docstrings of Python's standard library.

    Parameters
    ----------
    out
        A folder in which to keep the texts, the model and the labels.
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
        note("Try your own text: topicsmith fit YOUR.csv --out your.topics")
