"""Reading a plain command line without Cyclopts, whose start is an eighth of a small job.

Help, mistakes and every unusual spelling are left to it.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from inspect import BoundArguments, signature
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

# Cyclopts may take these for an option, for JSON or for None.
_UNUSUAL = re.compile(r"\s*($|[-\[{]|(none|null)\s*$)", re.IGNORECASE)
_REPEATED = tuple[str, ...]


def plain_arguments(run: Callable[..., None], words: Sequence[str]) -> BoundArguments | None:
    """What Cyclopts would call the command with; None unless that is certain."""
    try:
        return _bound(run, words)
    except (LookupError, StopIteration, TypeError, ValueError):
        return None


def _bound(run: Callable[..., None], words: Sequence[str]) -> BoundArguments:
    declared = signature(run)
    places = []
    options: dict[str, tuple[str, Any, str]] = {}  # by flag: its name, its type and its group
    for name, parameter in declared.parameters.items():
        if parameter.kind is not parameter.KEYWORD_ONLY:
            n_places = len(words) if parameter.kind is parameter.VAR_POSITIONAL else 1
            places += [parameter.annotation] * n_places
        elif is_dataclass(parameter.annotation):
            options |= {_flag(f.name): (f.name, f.type, name) for f in fields(parameter.annotation)}
        else:
            options[_flag(name)] = name, parameter.annotation, ""

    placed: list[Any] = []
    groups: dict[str, dict[str, Any]] = {}
    for word in (rest := iter(words)):
        if not word.startswith("--"):
            placed.append(_value(places[len(placed)], word))
            continue
        flag, has_value, text = word.partition("=")
        name, kind, group = options[flag]
        given, kind = groups.setdefault(group, {}), _bare(kind)
        if kind == _REPEATED:
            given[name] = (*given.get(name, ()), _value(str, text if has_value else next(rest)))
        elif name in given:
            raise ValueError(word)
        elif kind is bool and not has_value:
            given[name] = True
        else:
            given[name] = _value(kind, text if has_value else next(rest))
    named = groups.pop("", {})
    named |= {name: declared.parameters[name].annotation(**own) for name, own in groups.items()}
    return declared.bind(*placed, **named)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _bare(kind: Any) -> Any:
    """Without its annotations, and without `| None`."""
    if get_origin(kind) is Annotated:
        kind = get_args(kind)[0]
    return get_args(kind)[0] if get_args(kind)[1:] == (NoneType,) else kind


def _value(kind: Any, text: str) -> Any:
    kind = _bare(kind)
    if not _UNUSUAL.match(text):
        if kind in (str, Path, int, float):
            return kind(text)
        if get_origin(kind) is Literal and text in get_args(kind):
            return text
    raise ValueError(text)
