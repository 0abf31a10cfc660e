"""Limits on what a compressed file may unpack to."""

import re
import zipfile
import zlib
from pathlib import Path

from topicsmith.errors import DataError

# Text shrinks to about a third. A large file that shrank far more is a mistake or a trap.
MOST_UNPACKED, MOST_GROWTH = 2**28, 200
_MOST_EMPTY_CELLS = 20_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')
_WIDE_CELL = re.compile(rb'r="[A-Z]{2}|r="[A-Z]\d{7}')


def check_unpacked(path: Path, size: int) -> None:
    if size > MOST_UNPACKED and size > MOST_GROWTH * path.stat().st_size:
        raise DataError(
            f"{path} unpacks to over {MOST_UNPACKED >> 20} MB and over {MOST_GROWTH} times its "
            "size, which real text does not. If you trust it, unpack it or save it as CSV first."
        )


def check_workbook(path: Path) -> None:
    """Refuse a zipped workbook that would unpack, or spread its cells, beyond reason."""
    if not zipfile.is_zipfile(path):
        return
    try:
        with zipfile.ZipFile(path) as book:
            check_unpacked(path, sum(member.file_size for member in book.infolist()))
            for member in book.infolist():
                # Reading to the end also shows that the recorded size is true.
                with book.open(member) as file:
                    content = file.read(member.file_size + 1)
                if "worksheets/" in member.filename and _WIDE_CELL.search(content):
                    _check_spread(path, content)
    except DataError:
        raise
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError) as error:
        raise DataError(f"{path} is not a spreadsheet that can be read, or is damaged.") from error


def _check_spread(path: Path, sheet: bytes) -> None:
    """A sheet is loaded as a full rectangle, however few of its cells are filled."""
    last_column, last_row = (0, b""), 0
    for cell in _FILLED_CELL.finditer(sheet):
        last_column = max(last_column, (len(cell[1]), cell[1]))
        last_row = max(last_row, int(cell[2]))
    letters = last_column[1].decode()
    width = sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters[::-1]))
    if width * last_row > _MOST_EMPTY_CELLS + len(sheet):
        raise DataError(
            f"A sheet of {path} reaches column {letters} and row {last_row:,}, but is nearly "
            "empty. Delete the stray cells."
        )
