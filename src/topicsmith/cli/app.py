"""The application that commands register with, and the arguments that many of them take."""

from typing import Annotated

from cyclopts import App, Parameter

import topicsmith as ts

app = App(
    name="topicsmith",
    help="Find the topics in a pile of text.",
    help_format="plaintext",
    version=ts.__version__,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
)

Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]
Threads = Annotated[int, Parameter(help="Threads to use; -1 is all. The result is the same.")]
Seed = Annotated[int, Parameter(help="The same seed gives the same result.")]
