"""The manual's pages, as blocks of code, links and headings."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]

# A comment on the line above a block, which readers do not see, can say `not run: REASON` or
# `saved as: FILE`.
_BLOCK = re.compile(
    r"^(?:<!-- (?:not run: (?P<excuse>[^\n]+)|saved as: (?P<file>\S+)) -->\n)?"
    r" *```(?P<language>\w*)\n(?P<code>.*?)^ *```$",
    re.DOTALL | re.MULTILINE,
)


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    line: int  # the number of lines above its code
    excuse: str | None
    file: str | None


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page):
    text = text_of(page)
    return [
        Block(line=text.count("\n", 0, found.start("code")), **found.groupdict())
        for found in _BLOCK.finditer(text)
    ]


def links(page):
    """Those within the project."""
    prose = re.sub(r"`[^`\n]*`", "", _BLOCK.sub("", text_of(page)))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", _BLOCK.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def section(page, heading):
    return text_of(page).partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def names_in(text):
    """The names and options that are set as code."""
    code = [found["code"] for found in _BLOCK.finditer(text)]
    code += re.findall(r"`([^`]+)`", _BLOCK.sub("", text))
    return set(re.findall(r"--[\w-]+|\w+", " ".join(code)))
