"""The `topicsmith` command. Heavy libraries are imported inside the commands that need them."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from topicsmith.cli.interrupting import interruptible
from topicsmith.errors import TopicsmithError

_OBJECTS_PER_COLLECTION = 1_000_000
_BLAS_SPIN = "18"  # as a power of two, in cycles


def program() -> None:
    """`main` as a whole process. Once it has succeeded, Python need not take its modules apart."""

    def leave() -> None:
        if has_succeeded:
            os._exit(0)

    has_succeeded = False
    atexit.register(leave)  # so it runs after the handlers that the command registers
    main()
    has_succeeded = True


def main(arguments: Sequence[str] | None = None) -> None:
    owns_process = arguments is None
    if owns_process:
        _tune_process()
    with interruptible(owns_process):
        _run(sys.argv[1:] if arguments is None else arguments)


def _tune_process() -> None:
    # Collecting garbage, among imports and at exit, is a fifth of a small job.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    # OpenBLAS's idle threads would spin for a tenth of a second, on the cores that ours need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", _BLAS_SPIN)


def _run(arguments: Sequence[str]) -> None:
    from cyclopts import CycloptsError

    from topicsmith.cli.app import app
    from topicsmith.cli.commands import register
    from topicsmith.cli.help import complaint

    register(arguments[0] if arguments else None)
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
