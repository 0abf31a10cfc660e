"""Which format a file has: the one that the user names, or the one that its name tells."""

import re
from pathlib import Path

from topicsmith.errors import DataError, TopicsmithError, did_you_mean, listing
from topicsmith.notes import note

EXTENSIONS = {
    "csv": (".csv",),
    "tsv": (".tsv", ".tab"),
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "parquet": (".parquet", ".pq"),
    "jsonl": (".jsonl", ".ndjson"),
    "json": (".json",),
    "lines": (".txt", ".text", ".md", ".rst", ""),
    "mallet": (".mallet",),
    "uci": (".uci",),
    "lda-c": (".ldac", ".lda-c"),
    "matrix-market": (".mtx", ".mm"),
}
BAGS = ("uci", "lda-c", "matrix-market")

_OPENINGS = {
    "matrix-market": re.compile(r"%%MatrixMarket"),
    "uci": re.compile(r"(?:\d+ *\n){3}\d+ \d+ \d+ *\n"),
    "lda-c": re.compile(r"(?:0 *\n)*\d+(?: \d+:\d+)+ *\n\d+(?: \d+:\d+)* *\n"),
}


def extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def format_of(path: Path, given: str | None) -> str:
    if given is not None:
        if given not in EXTENSIONS:
            raise TopicsmithError(
                f"There is no format `{given}`.{did_you_mean(str(given), EXTENSIONS)} "
                f"Choose from: {listing(EXTENSIONS)}."
            )
        return given
    if path.name.startswith("docword.") and extension(path) == ".txt":
        return "uci"
    for name, endings in EXTENSIONS.items():
        if extension(path) in endings:
            return name
    raise DataError(
        f"Cannot tell what {path} is from its extension. Say which with --format: "
        f"{listing(EXTENSIONS)}."
    )


def check_plain(lines: list[str], label: str) -> None:
    """Other formats are often saved as .txt, and would be misread as a document per line."""
    opening = "".join(f"{line}\n" for line in lines[:20])
    for name, pattern in _OPENINGS.items():
        if pattern.match(opening):
            raise DataError(
                f"{label} looks like counts, not text. Pass --format {name}, or --format lines "
                "to take each line as a text."
            )
    if len(lines) > 1 and all("\t" in line.strip() for line in lines[:20]):
        note(
            f"Took each whole line of {label} as a text. If its tabs divide columns, pass "
            "--format tsv, or --format mallet for name, label and text."
        )
