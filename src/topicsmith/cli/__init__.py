"""The `topicsmith` command. Heavy libraries are imported inside the commands that need them."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from topicsmith.cli.interrupting import interruptible
from topicsmith.errors import TopicsmithError

_OBJECTS_PER_COLLECTION = 200_000


def main(arguments: Sequence[str] | None = None) -> None:
    owns_process = arguments is None
    if owns_process:  # collecting garbage, among imports and at exit, is a fifth of a small job
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)
    with interruptible(owns_process):
        _run(arguments)


def _run(arguments: Sequence[str] | None) -> None:
    from cyclopts import CycloptsError

    from topicsmith.cli import commands  # noqa: F401 (importing registers them)
    from topicsmith.cli.app import app
    from topicsmith.cli.help import complaint

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # words can be in any script
    try:
        app(arguments, result_action="return_value", print_error=False, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        print(complaint(error), file=sys.stderr)
        sys.exit(2)
    except TopicsmithError as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: out of memory. Try fewer topics, or fewer words (--max-words).")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        sys.exit(
            f"Error: {error.strerror}: {error.filename}." if error.filename else f"Error: {error}"
        )
