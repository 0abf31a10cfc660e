"""`topicsmith graph`."""

from pathlib import Path

from topicsmith.cli.app import command
from topicsmith.cli.opening import open_model
from topicsmith.cli.options import ModelFile, Output
from topicsmith.cli.outputs import check_file, check_table
from topicsmith.cli.printing import print_json
from topicsmith.notes import note


@command
def graph(
    model: ModelFile, /, *, out: Path, cliques: bool = False, output: Output = Output()
) -> None:
    """Write the graph of words that a chordal or poisson-network model has learnt.

    Parameters
    ----------
    out
        A .html page to explore, a .graphml file, or a table of the edges: .csv, .parquet or .jsonl.
    cliques
        Write a table of the cliques instead.
    """
    from topicsmith.api.chordal import GraphModel
    from topicsmith.api.reporting import graph_report
    from topicsmith.report.page import SUFFIXES
    from topicsmith.storage.tables import write_table

    check_file(out, model)
    as_graphml = out.suffix.lower() == ".graphml" and not cliques
    as_page = out.suffix.lower() in SUFFIXES
    check_table(None if as_graphml or as_page else out)
    loaded: GraphModel = open_model(model, GraphModel, "which has no graph of words", "chordal")
    if as_graphml:
        loaded.save_graph(out)
    elif as_page:
        graph_report(loaded, f"Words in {model.name}").save(out)
    else:
        write_table(loaded.cliques_ if cliques else loaded.edges_, out)
    n_words, n_edges = len(loaded.vocabulary_), len(loaded.edges_)
    note(f"Saved {out}: the graph has {n_words:,} words and {n_edges:,} edges.")
    if output.json:
        print_json({"out": str(out), "n_words": n_words, "n_edges": n_edges})
