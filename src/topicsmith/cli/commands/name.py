"""`topicsmith name`."""

from pathlib import Path

from topicsmith.cli.app import command
from topicsmith.cli.opening import open_topics
from topicsmith.cli.options import ModelFile, Output
from topicsmith.cli.outputs import check_model
from topicsmith.cli.printing import print_topics
from topicsmith.errors import TopicsmithError
from topicsmith.notes import note
from topicsmith.storage.atomic import check_writable


@command
def name(
    model: ModelFile, /, *names: str, out: Path | None = None, output: Output = Output()
) -> None:
    """Give topics names, which are saved with the model and shown in its tables.

    Parameters
    ----------
    names
        Each as TOPIC=NAME: 0=sport 3="foreign news". Nothing after the = removes a name.
    out
        Write the named model here, instead of replacing the file.
    """
    if not names or not all("=" in item for item in names):
        raise TopicsmithError('Give each name as TOPIC=NAME, as in 0=sport 3="foreign news".')
    if out is None:
        check_writable(model)
    else:
        check_model(out)
    pairs = (item.split("=", 1) for item in names)
    named = open_topics(model).name_topics({topic.strip(): name for topic, name in pairs})
    named.save(out or model)
    print_topics(named.topics().to_dicts(), output.json)
    note(f"Saved {out or model}.")
