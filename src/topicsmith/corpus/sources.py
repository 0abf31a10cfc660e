"""A path, glob or folder as parts that agree on their columns."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from topicsmith.corpus import files, parts
from topicsmith.corpus.files import Layout
from topicsmith.corpus.formats import BAGS, EXTENSIONS, extension, format_of
from topicsmith.corpus.parts import Part, tables, text_bytes
from topicsmith.corpus.roles import KNOWN_NAMES, assign_roles, plain
from topicsmith.deferred import pl
from topicsmith.errors import DataError, listing
from topicsmith.notes import note

_TABLES = [end for kind in ("csv", "tsv", "jsonl", "parquet") for end in EXTENSIONS[kind]]
# Beside other tables, these are more often descriptions of the data.
_ALSO_TABLES = [end for kind in ("json", "excel", "mallet") for end in EXTENSIONS[kind]]
# A numbered file, such as notice-17.txt, is data.
_ABOUT_THE_DATA = re.compile(r"_|(readme|licen[cs]e|copying|notice|citation)\b\D*$", re.IGNORECASE)
_SMALL_PARTS = 4  # input of up to this many parts' size is simply held in memory


def _data_among(names: Sequence[Path]) -> list[Path]:
    return [name for name in names if not any(map(_ABOUT_THE_DATA.match, name.parts))]


def holds_documents(names: Sequence[Path]) -> bool:
    """Is a folder of these files read as text files, each one a document?"""
    return any(map(files.is_text_file, _data_among(names)))


@dataclass(frozen=True)
class Listing:
    """The files that a path stands for."""

    label: str
    paths: Sequence[Path]
    folder: Path | None = None  # set if each file is one document, and `paths` are inside this

    @classmethod
    def of(cls, source: str | os.PathLike[str], format: str | None = None) -> Listing:
        """With a `format`, every file found has that format, and none is one document."""
        path = Path(source).expanduser()
        if path.is_dir():
            return cls._among(str(source), path, files.visible_files(path), format)
        if path.exists() or not glob.has_magic(str(path)):
            return cls(str(source), [path])
        base = next(p for p in path.parents if p.is_dir() or not glob.has_magic(str(p)))
        # Unlike `Path.glob`, this passes over hidden files, as a shell does.
        matches = glob.glob(str(path.relative_to(base)), root_dir=base, recursive=True)  # noqa: PTH207
        if not (names := sorted(Path(name) for name in matches if (base / name).is_file())):
            raise DataError(f"No file matches {source}.")
        return cls._among(str(source), base, names, format)

    @classmethod
    def _among(cls, label: str, folder: Path, names: Sequence[Path], format: str | None) -> Listing:
        data, are_documents = _data_among(names), holds_documents(names)
        found = data if format else [name for name in names if extension(name) in _TABLES]
        if not format and names and not found and not are_documents:
            found = [name for name in data if extension(name) in _ALSO_TABLES]
        if not format and (not found or are_documents):
            if found:
                example = Path(folder, f"*{extension(found[0])}*")
                note(f"Each text file is a document. To read the tables, give '{example}'.")
            return cls(label, files.text_files(folder, names), folder)
        # Spark and Hadoop keep unfinished output in folders such as _temporary.
        unfinished = {name for name in found if any(p.startswith("_") for p in name.parts[:-1])}
        if unfinished:
            note(f"Passed over {len(unfinished):,} table(s) in folders whose names begin with _.")
        found = [name for name in found if name not in unfinished]
        if n_others := len(set(data) - set(found)):
            note(f"Passed over {n_others:,} file(s) in {label} that are not tables.")
        paths = [folder / name for name in sorted(found, key=_natural)]
        if not (filled := [path for path in paths if text_bytes(path)]):
            raise DataError(f"{label} holds only empty or unfinished files.")
        return cls(label, filled)

    @property
    def full_paths(self) -> list[Path]:
        return [(self.folder or Path()) / path for path in self.paths]

    def bag_format(self, format: str | None) -> str | None:
        """The format of a file of counts, if one was named by itself."""
        is_file = Path(self.label).expanduser().is_file()
        return kind if is_file and (kind := format_of(self.paths[0], format)) in BAGS else None

    @cached_property
    def is_small(self) -> bool:
        return sum(map(text_bytes, self.full_paths)) <= _SMALL_PARTS * parts.PART_BYTES

    def whole_table(self, layout: Layout) -> pl.DataFrame:
        """Of text files, or of one file."""
        if self.folder is not None:
            return files.read_documents(self.folder, self.paths)
        [path] = self.paths
        return files.read_table(path, layout)

    def parts(
        self, layout: Layout, size: int | None = None, mapper: Callable[..., Iterable[Any]] = map
    ) -> list[Part]:
        """Parts of about `size` bytes, in order. `mapper` may survey the files elsewhere."""
        size = size or parts.PART_BYTES
        if self.folder is not None:
            found = parts.survey_documents(self.folder.absolute(), self.paths, layout, size)
        else:
            survey = partial(parts.survey, layout=layout, size=size)
            found = list(chain(*mapper(survey, [path.absolute() for path in self.paths])))
        found = _with_shared_columns([part for part in found if part.n_rows] or found[:1])
        roles = assign_roles(_first_rows(found), layout.named, self.label)
        _check_roles(found, roles)
        announce(roles, len(found[0].shared))
        return [replace(part, roles=roles) for part in found]


def announce(roles: Mapping[str, str], n_columns: int) -> None:
    if n_columns > 1:
        note("Columns: " + ", ".join(f"{role} = {name}" for role, name in roles.items()))


def _natural(path: Path) -> list[list[tuple[int, str]]]:
    """Sorts part-2 before part-10."""
    runs = (re.findall(r"([0-9]*)([^0-9]*)", name) for name in path.parts)
    return [[(int(digits or -1), rest) for digits, rest in name] for name in runs]


def _with_shared_columns(found: Sequence[Part]) -> list[Part]:
    """Match columns by name, in any letter case, and give each a type that holds all its values."""
    shared: dict[str, pl.DataType] = {}
    own_names = []
    for part in found:
        alike = {plain(name): name for name in shared if name not in part.schema}
        names = {n if n in shared else alike.pop(plain(n), n): n for n in part.schema}
        for name, own in names.items():
            dtype = _wider(shared.get(name, pl.Null()), part.schema[own])
            if dtype is None:
                raise DataError(
                    f"Column `{own}` of {part.path} holds {part.schema[own]} values, but earlier "
                    f"rows hold {shared[name]}. Save it with one type throughout."
                )
            shared[name] = dtype
        own_names.append(names)
    result, row = [], 0
    for part, names in zip(found, own_names, strict=True):
        result.append(replace(part, first_row=row, shared=shared, own_names=names))
        row += part.n_rows
    return result


def _wider(one: pl.DataType, other: pl.DataType) -> pl.DataType | None:
    if one == other or pl.Null in (one, other):
        return other if one == pl.Null else one
    if one.is_nested() != other.is_nested():
        lists = one if one.is_nested() else other
        return lists if lists == pl.List(pl.String) else None
    alike = ("is_integer", "is_float", "is_temporal", "is_nested")
    if not any(getattr(one, test)() and getattr(other, test)() for test in alike):
        return pl.String()  # as in a table of text; a float would round long ids
    try:
        empty = [pl.DataFrame(schema={"values": dtype}) for dtype in (one, other)]
        return pl.concat(empty, how="vertical_relaxed").dtypes[0]
    except pl.exceptions.PolarsError:
        return None


def _first_rows(found: Sequence[Part]) -> pl.DataFrame:
    """Enough to tell which column holds prose, unless a name already says so."""
    first = found[0]
    if "text" in first.layout.named or set(map(plain, first.shared)) & set(KNOWN_NAMES["text"]):
        return pl.DataFrame(schema=first.shared)
    return pl.concat(tables(part for part in found if part.first_row < 1000))


def _check_roles(found: Sequence[Part], roles: dict[str, str]) -> None:
    lacking: dict[str, list[Path]] = {}
    for path, of_one_file in groupby(found, lambda part: part.path):
        has = {name: None for part in of_one_file for name in part.own_names}
        for role, name in roles.items():
            if name in has:
                continue
            others = set(map(plain, has.keys() - roles.values()))
            if role in ("text", *found[0].layout.named) or others & set(KNOWN_NAMES[role]):
                raise DataError(
                    f"{path} has no column `{name}`, which holds the {role} in other files. "
                    f"Its columns: {listing(has)}. Give the column one name in all files."
                )
            lacking.setdefault(name, []).append(path)
    for name, paths in lacking.items():
        note(f"{len(paths):,} file(s), such as {paths[0]}, have no `{name}`: it is empty there.")
