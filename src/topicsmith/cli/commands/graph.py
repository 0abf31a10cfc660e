"""`topicsmith graph`."""

from pathlib import Path

import topicsmith as ts
from topicsmith.cli.app import app
from topicsmith.cli.opening import check_out
from topicsmith.cli.options import Output, refuse_overwriting
from topicsmith.cli.printing import print_json
from topicsmith.notes import note, quiet
from topicsmith.storage.atomic import check_writable


@app.command(sort_key=47)
def graph(model: Path, /, *, out: Path, cliques: bool = False, output: Output = Output()) -> None:
    """Write the graph of words that a chordal or poisson-network model has learnt.

    Parameters
    ----------
    model
        A file written by `fit`.
    out
        A .html page to explore, a .graphml file, or a table of the edges: .csv, .parquet or .jsonl.
    cliques
        Write a table of the cliques instead.
    """
    from topicsmith.api.chordal import GraphModel
    from topicsmith.api.reporting import graph_report
    from topicsmith.report.page import SUFFIXES
    from topicsmith.storage.tables import write_table

    refuse_overwriting(out, model)
    check_writable(out)
    as_graphml = out.suffix.lower() == ".graphml" and not cliques
    as_page = out.suffix.lower() in SUFFIXES
    check_out(None if as_graphml or as_page else out)
    if not isinstance(loaded := ts.load(model), GraphModel):
        raise ts.TopicsmithError(
            f"{model} holds a {type(loaded).__name__}, which has no graph of words. "
            "Fit one with --model chordal."
        )
    if as_graphml:
        loaded.save_graph(out)
    elif as_page:
        graph_report(loaded, f"Words in {model.name}").save(out)
    else:
        write_table(loaded.cliques_ if cliques else loaded.edges_, out)
    n_words, n_edges = len(loaded.vocabulary_), len(loaded.edges_)
    with quiet(output.quiet):
        note(f"Saved {out}: the graph has {n_words:,} words and {n_edges:,} edges.")
    if output.json:
        print_json({"out": str(out), "n_words": n_words, "n_edges": n_edges})
