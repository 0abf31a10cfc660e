"""`topicsmith hierarchy`."""

from collections.abc import Sequence
from pathlib import Path

import topicsmith as ts
from topicsmith.cli.app import app
from topicsmith.cli.opening import AlsoTo, check_out
from topicsmith.cli.options import Output
from topicsmith.cli.printing import Row, deliver, print_topics
from topicsmith.notes import quiet


@app.command(sort_key=21)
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
    from topicsmith.api.latent import LatentTree

    check_out(out, model)
    with quiet(output.quiet):
        if not isinstance(loaded := ts.load(model), LatentTree):
            raise ts.TopicsmithError(
                f"{model} holds a {type(loaded).__name__}, not a latent tree. "
                "Fit one with --model latent-tree."
            )
        deliver(loaded.hierarchy(top, topic=topic, depth=depth), _print_outline, output.json, out)


def _print_outline(rows: Sequence[Row]) -> None:
    indents: dict[int, int] = {}
    lines = []
    for row in rows:
        indents[row["topic"]] = indent = indents.get(row["parent"], -2) + 2
        lines.append({**row, "words": [" " * indent + (" ".join(row["words"]) or "(empty)")]})
    print_topics(lines)
