"""`topicsmith hierarchy`."""

from collections.abc import Sequence
from pathlib import Path

from topicsmith.cli.app import command
from topicsmith.cli.opening import open_model
from topicsmith.cli.options import AlsoTo, Output
from topicsmith.cli.outputs import check_table
from topicsmith.cli.printing import Row, deliver, print_topics


@command
def hierarchy(
    model: Path,
    /,
    *,
    topic: str | None = None,
    depth: int | None = None,
    top: int = 10,
    out: AlsoTo = None,
    output: Output = Output(),
) -> None:
    """Print a latent tree's topics at every level, each followed by those under it.

    Parameters
    ----------
    model
        A file written by `fit --model latent-tree`.
    topic
        Only this topic, by number or name, and those under it.
    depth
        How many generations to show; all unless given.
    top
        Words to show for each topic.
    """
    from topicsmith.api.latent_tree import LatentTree

    check_table(out, model)
    loaded: LatentTree = open_model(model, LatentTree, "not a latent tree", "latent-tree")
    deliver(loaded.hierarchy(top, topic=topic, depth=depth), _print_outline, output.json, out)


def _print_outline(rows: Sequence[Row]) -> None:
    indents: dict[int, int] = {}
    lines = []
    for row in rows:
        indents[row["topic"]] = indent = indents.get(row["parent"], -2) + 2
        lines.append({**row, "words": [" " * indent + (" ".join(row["words"]) or "(empty)")]})
    print_topics(lines)
