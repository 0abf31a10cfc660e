"""Refusing, before any work is done, an output that cannot be written or would replace an input."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from topicsmith.api.catalogue import CATALOGUE
from topicsmith.errors import TopicsmithError
from topicsmith.storage.atomic import check_writable

_NOT_OF_MODELS = (".csv", ".tsv", ".parquet", ".jsonl", ".json", ".xlsx", ".html", ".nomm")


def check_model(out: Path, *inputs: Path | str | None) -> None:
    check_file(out, *inputs)
    if out.suffix.lower() in _NOT_OF_MODELS:
        raise TopicsmithError(
            f"--out is the model's file, so cannot end in {out.suffix}. Try {out.stem}.topics; "
            "`topics`, `label` and `report` make tables and pages from it."
        )


def check_file(out: Path, *inputs: Path | str | None) -> None:
    refuse_overwriting(out, *inputs)
    check_writable(out)


def check_table(out: Path | None, *inputs: Path | str | None) -> None:
    if out is not None:
        from topicsmith.storage.tables import check_table_path

        refuse_overwriting(out, *inputs)
        check_table_path(out)


def check_page(page: Path | None, *others: Path | str | None) -> None:
    """The `others` are the command's inputs, and its outputs that may not exist yet."""
    if page is None:
        return
    from topicsmith.report.page import check_page_path

    if any(os.path.realpath(page) == os.path.realpath(other) for other in others if other):
        raise TopicsmithError(f"{page} is also an input or output. Choose another for the page.")
    refuse_overwriting(page, *others)
    check_page_path(page)


def refuse_overwriting(out: Path, *inputs: Path | str | None) -> None:
    """A path may be a file, a folder or a pattern. A string names a model, or else its file."""
    for source in filter(None, inputs):
        if isinstance(source, str) and source.lower() in ("auto", *CATALOGUE):
            continue
        path = Path(source).expanduser()
        if isinstance(source, Path) and path.is_dir():
            found: Iterable[Path | str] = _inputs_in(path, out)
        elif isinstance(source, Path) and not path.exists():
            found = glob.iglob(str(path), recursive=True)  # noqa: PTH207
        else:
            found = [path]
        if os.path.lexists(out) and any(_is_same(out, file) for file in found):
            raise TopicsmithError(f"{out} is also an input. Choose another name.")


def _inputs_in(folder: Path, out: Path) -> list[Path]:
    """Any of these may be a link to `out`."""
    from topicsmith.corpus.files import is_text_file, visible_files
    from topicsmith.corpus.sources import holds_documents

    names = visible_files(folder)
    only_texts = holds_documents(names)
    is_inside = Path(os.path.realpath(out)).is_relative_to(os.path.realpath(folder))
    if is_inside and (is_text_file(out) or not only_texts):
        raise TopicsmithError(
            f"{out} is inside the input folder {folder}, where it could replace a "
            "document or be read as one. Choose a place outside it."
        )
    return [folder / name for name in names if is_text_file(name) or not only_texts]


def _is_same(path: Path, other: Path | str) -> bool:
    try:
        return path.samefile(other)
    except OSError:
        return False
