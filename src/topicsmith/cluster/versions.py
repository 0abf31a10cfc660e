"""The same code must run everywhere, or results would depend on which worker took a task."""

import pkgutil
import sys
from collections.abc import Callable
from typing import Any

from topicsmith.errors import ClusterError
from topicsmith.storage.fingerprint import deciding_versions


def _versions() -> dict[str, str]:
    python = "{}.{}".format(*sys.version_info)
    dask = pkgutil.resolve_name("distributed:__version__")
    return deciding_versions() | {"distributed": dask, "Python": python}


def check_scheduler(client: Any) -> None:
    """The scheduler unpickles tasks, so it needs the package as well."""
    _check(lambda *call: {"The scheduler": _outcome(client.run_on_scheduler, *call)})


def check_workers(client: Any, addresses: list[str]) -> None:
    def ask(*call: Any) -> dict[str, Any]:
        answers = client.run(*call, workers=addresses, on_error="return")
        # One that has just died will run nothing.
        return {f"The worker {at}": x for at, x in answers.items() if not isinstance(x, OSError)}

    _check(ask)


def _outcome(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except ImportError as error:
        return error


def _check(ask: Callable[..., dict[str, Any]]) -> None:
    own = _versions()
    # Until topicsmith is known to be there, only the standard library can be called.
    for who, found in ask(pkgutil.resolve_name, "topicsmith:__version__").items():
        _compare(who, "topicsmith", "no" if isinstance(found, Exception) else found, own)
    for who, found in ask(_versions).items():
        if isinstance(found, Exception):
            raise ClusterError(f"{who} cannot run topicsmith: {found}.")
        for name in own:
            _compare(who, name, found[name], own)


def _compare(who: str, name: str, version: str, own: dict[str, str]) -> None:
    if version != own[name]:
        theirs = f"no {name}" if version == "no" else f"{name} {version}"
        raise ClusterError(
            f"{who} has {theirs}, and this machine has {name} {own[name]}. "
            "Install the same versions everywhere."
        )
