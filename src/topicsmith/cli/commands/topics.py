"""`topicsmith topics`."""

from pathlib import Path

import topicsmith as ts
from topicsmith.cli.app import app
from topicsmith.cli.options import Output
from topicsmith.cli.printing import print_topics


@app.command(sort_key=20)
def topics(model: Path, /, *, top: int = 10, output: Output = Output()) -> None:
    """Print a model's topics: their share of all tokens, and their likeliest words.

    Parameters
    ----------
    model
        A file written by `fit`.
    top
        Words to show for each topic.
    """
    print_topics(ts.load(model).topics(top).to_dicts(), output.json)
