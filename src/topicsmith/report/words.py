"""The view of a graph of words."""

import polars as pl

from topicsmith.corpus.tokens import numbering
from topicsmith.report.charts import clipped, rounded
from topicsmith.report.page import View, counted

MOST_EDGES, MOST_CLIQUES = 50_000, 20_000


def words_view(nodes: pl.DataFrame, edges: pl.DataFrame, cliques: pl.DataFrame) -> View:
    """Words are numbered from the commonest, and links from the strongest."""
    cliques = cliques.filter(pl.col("n_words") > 2)
    facts = [counted(len(t), noun) for t, noun in ((nodes, "word"), (edges, "link"))]
    facts.append(f"{counted(len(cliques), 'clique')} of three or more words")
    remarks = []
    if len(edges) > MOST_EDGES:
        remarks.append(f"These are the strongest {MOST_EDGES:,} links.")
    if len(cliques) > MOST_CLIQUES:
        remarks.append(f"These are the largest {MOST_CLIQUES:,} cliques.")
    edges = edges.sort("gain", descending=True, maintain_order=True).head(MOST_EDGES)
    groups = cliques["words"].head(MOST_CLIQUES).to_list()
    nodes = nodes.sort("n_documents", descending=True, maintain_order=True)
    needed = {*edges["source"], *edges["target"], *(word for group in groups for word in group)}
    if len(nodes) > MOST_EDGES:
        remarks.append("Words in none of the links and cliques shown are left out.")
        nodes = nodes.filter(pl.col("id").is_in(needed))
    numbers = numbering(nodes["id"])
    links = edges.select("source", "target", "n_documents", "gain", "lift").rows()
    data = {
        "words": [[clipped(word, 60), n] for word, n in nodes.select("id", "n_documents").rows()],
        "links": [[numbers[a], numbers[b], n, *rounded(rest)] for a, b, n, *rest in links],
        "cliques": [sorted(numbers[word] for word in group) for group in groups],
    }
    return View("words", "Word graph", facts, remarks, data=data)
