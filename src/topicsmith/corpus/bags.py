"""Files of counts: UCI bag-of-words, LDA-C and Matrix Market, with their vocabulary files."""

from __future__ import annotations

import io
import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from topicsmith.corpus.counts import check_claim, from_entries, word_list
from topicsmith.corpus.files import read_lines, read_text
from topicsmith.deferred import pl, sparse
from topicsmith.errors import DataError
from topicsmith.notes import note

Words = list[str] | None

_UCI_HEADER = re.compile(r"\s*(\d{1,18})\s+(\d{1,18})\s+(\d{1,18})[ \t]*(?:\n|\Z)")
_MARKET_HEADER = re.compile(
    r"%%MatrixMarket[ \t]+matrix[ \t]+(coordinate|array)[ \t]+(integer|real|pattern)[ \t]+"
    r"(general|symmetric)\s*+(?:%.*\s*+)*+(\d{1,18})[ \t]+(\d{1,18})(?:[ \t]+(\d{1,18}))?\s",
    re.IGNORECASE,
)
_LDA_C_LINE = r"^[0-9]{1,9}(?:[ \t]+[0-9]{1,18}:[0-9]{1,18}(?:\.0*)?)*$"
_DICTIONARY_LINE = re.compile(r"([0-9]{1,18})\t(.+)\t[0-9]+")
# Each token takes memory, though a count of any size takes only a few bytes of the file.
_MOST_TOKENS, _MORE_PER_ENTRY = 50_000_000, 1_000


def read_bag(path: Path, format: str, vocabulary: Any) -> tuple[Any, Words]:
    """The counts, documents by words, and the words if they are given or lie beside the file."""
    text = io.StringIO(read_text(path), newline=None).getvalue()
    if vocabulary is None and (vocabulary := _vocabulary_beside(path, format)):
        note(f"Vocabulary: {vocabulary}")
    words = given_words(vocabulary)
    counts = _READERS[format](text, str(path), words)
    if counts.data.max(initial=0) > (most := _MOST_TOKENS + _MORE_PER_ENTRY * counts.nnz) or (
        counts.data.clip(0).sum() > most
    ):
        raise DataError(f"The {counts.nnz:,} counts of {path} add up to over {most:,} tokens.")
    if words is None:
        note(f"Words are numbers from 0, as {path} has no vocabulary. Give --vocabulary FILE.")
    return counts, words


def given_words(vocabulary: Any) -> Words:
    """From a file, or from whatever `word_list` takes."""
    if isinstance(vocabulary, str | os.PathLike):
        vocabulary = _read_vocabulary(Path(vocabulary).expanduser())
    return None if vocabulary is None else word_list(vocabulary)


def _vocabulary_beside(path: Path, format: str) -> Path | None:
    name = path.name.removesuffix(".gz")
    names = [f"{name}.vocab", *(Path(name).stem + end for end in (".vocab", ".terms", ".tokens"))]
    if name.startswith("docword"):
        names.insert(0, name.replace("docword", "vocab", 1))
    if format == "lda-c":
        names.append("vocab.txt")
    found = (path.with_name(name + end) for name in names for end in ("", ".gz"))
    return next(filter(os.path.isfile, found), None)


def _read_vocabulary(path: Path) -> list[str] | dict[int, str]:
    """A word per line, or what gensim's `Dictionary.save_as_text` writes."""
    lines = [line.strip() for line in read_lines(path)]
    while lines and not lines[-1]:
        lines.pop()
    if len(lines) > 1 and lines[0].isdecimal():
        entries = [_DICTIONARY_LINE.fullmatch(line) for line in lines[1:]]
        if all(entries):
            return {int(entry[1]): entry[2] for entry in entries if entry}
    if "" in lines:
        raise DataError(f"{path}, line {lines.index('') + 1}: blank, but each line is a word.")
    return lines


def _read_uci(text: str, label: str, words: Words) -> Any:
    if not (header := _UCI_HEADER.match(text)):
        raise DataError(
            f"{label} is not a UCI bag of words, which starts with its numbers of documents, "
            "words and counts, each on a line."
        )
    n_documents, n_words, n_entries = map(int, header.groups())
    entries = _numbers(text[header.end() :], label, n_entries, 3)
    return _with_words(_from_cells(entries, label, n_documents, n_words), label, words)


def _read_matrix_market(text: str, label: str, words: Words) -> Any:
    if not (header := _MARKET_HEADER.match(text)):
        raise DataError(
            f"{label} is not a Matrix Market file of counts, which starts with a line such as "
            "`%%MatrixMarket matrix coordinate integer general` and then its sizes."
        )
    layout, field, symmetry = (word.lower() for word in header.groups()[:3])
    n_rows, n_columns, body = int(header[4]), int(header[5]), text[header.end() :]
    if symmetry == "symmetric" and (layout == "array" or n_rows != n_columns):
        raise DataError(f"{label} is marked symmetric. Save it with symmetry `general`.")
    if layout == "array":
        values = _numbers(body, label, n_rows * n_columns, 1)
        columns, rows = np.divmod(np.arange(len(values)), max(n_rows, 1))
        entries = np.column_stack([rows + 1, columns + 1, values])
    elif field == "pattern":
        entries = np.insert(_numbers(body, label, int(header[6] or 0), 2), 2, 1, axis=1)
    else:
        entries = _numbers(body, label, int(header[6] or 0), 3)
    if symmetry == "symmetric":
        entries = np.vstack([entries, entries[entries[:, 0] != entries[:, 1]][:, [1, 0, 2]]])
    if words is not None and len(words) == n_rows != n_columns:
        note(f"Took the rows of {label} as words, since the vocabulary has as many.")
        entries, n_rows, n_columns = entries[:, [1, 0, 2]], n_columns, n_rows
    return _with_words(_from_cells(entries, label, n_rows, n_columns), label, words)


def _read_lda_c(text: str, label: str, words: Words) -> Any:
    lines = pl.Series(text.rstrip().splitlines(), dtype=pl.String).str.strip_chars()
    if lines.is_empty():
        raise DataError(f"{label} is empty.")
    lengths = lines.str.count_matches(":", literal=True)
    claimed = lines.str.extract(r"^([0-9]{1,9})").cast(pl.Int64)
    if len(wrong := (~lines.str.contains(_LDA_C_LINE) | lengths.ne_missing(claimed)).arg_true()):
        raise DataError(
            f"{label}, line {wrong[0] + 1}: not LDA-C, where a line is a number of words and "
            "then that many word:count pairs, as in `2 0:3 7:1`."
        )
    pairs = lines.str.replace(r"^[0-9]+", "").str.replace_all(":", " ", literal=True)
    entries = np.fromstring(" ".join(pairs.filter(lengths > 0)), sep=" ").reshape(-1, 2)
    return from_entries(label, entries, lengths.to_numpy(), words)


def _numbers(body: str, label: str, n_lines: int, width: int) -> Any:
    """The lines that are there, which are then counted: a header's claim allocates nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of there being no lines
            table = np.loadtxt(io.BytesIO(body.encode()), comments="%", ndmin=2)
        table = table.reshape(len(table), width)
    except ValueError as error:
        raise DataError(f"{label}: each line after the header must be {width} numbers.") from error
    if len(table) != n_lines:
        raise DataError(
            f"The header of {label} promises {n_lines:,} counts, but {len(table):,} follow. "
            "The file may be cut short."
        )
    return table


def _from_cells(entries: Any, label: str, n_documents: int, n_words: int) -> Any:
    """From lines of document, word and count, the first two numbered from 1."""
    for what, size, numbers in zip(
        ("documents", "words"), (n_documents, n_words), entries.T, strict=False
    ):
        check_claim(label, what, size, len(entries))
        if len(wrong := numbers[(numbers < 1) | (numbers > size) | (numbers != np.floor(numbers))]):
            raise DataError(f"{label} numbers its {what} from 1 to {size:,}, yet has {wrong[0]:g}.")
    cells = tuple(entries[:, :2].T.astype(np.int64) - 1)
    return sparse.csr_array((entries[:, 2], cells), shape=(n_documents, n_words))


def _with_words(counts: Any, label: str, words: Words) -> Any:
    if words is not None and len(words) != counts.shape[1]:
        raise DataError(
            f"{label} has {counts.shape[1]:,} words, but its vocabulary has {len(words):,}."
        )
    return counts


_READERS = {"uci": _read_uci, "lda-c": _read_lda_c, "matrix-market": _read_matrix_market}
