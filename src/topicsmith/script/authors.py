"""Which of a script's columns holds authors."""

from topicsmith.script.network import Kind, Network

_AUTHORS = ("authors", "author")


def author_column(network: Network) -> str | None:
    """The script's `authors`, or else a list other than `tags` that it draws entries from."""
    drawn = [v.column for v in network.variables.values() if v.kind is Kind.ENTRY]
    read = [*drawn, *network.list_columns, *(loop.column for loop in network.loops)]
    named = (column for column in read if column.casefold() in _AUTHORS)
    return next(named, next((column for column in drawn if column.casefold() != "tags"), None))
