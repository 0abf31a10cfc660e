"""`topicsmith models`."""

from topicsmith.api.catalogue import CATALOGUE
from topicsmith.cli.app import command
from topicsmith.cli.options import Output
from topicsmith.cli.printing import print_json


@command
def models(*, output: Output = Output()) -> None:
    """List the models that --model can name."""
    if output.json:
        print_json(
            [{"name": n, "class": e.class_name, "summary": e.summary} for n, e in CATALOGUE.items()]
        )
        return
    width = max(map(len, CATALOGUE))
    for name, entry in CATALOGUE.items():
        print(f"{name:<{width}}  {entry.summary}")
