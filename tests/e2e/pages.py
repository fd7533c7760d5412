"""The pages of the documentation, and their fenced blocks."""

import re
from dataclasses import dataclass
from textwrap import dedent

from harness import ROOT

PAGES = sorted(
    str(file.relative_to(ROOT))
    for pattern in ("*.md", "docs/*/*.md", "skills/*/SKILL.md")
    for file in ROOT.glob(pattern)
)
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"


def read(page: str) -> str:
    return (ROOT / page).read_text(encoding="utf-8")


def prose(page: str) -> str:
    return FENCE.sub("", read(page))


def blocks(page: str, language: str | None = None) -> list[Block]:
    text = read(page)
    return [
        Block(page, text.count("\n", 0, found.start()) + 1, found[1], dedent(found[2]))
        for found in FENCE.finditer(text)
        if language in (None, found[1])
    ]


def all_blocks(language: str) -> list[Block]:
    return [block for page in PAGES for block in blocks(page, language)]


def block_with(page: str, words: str) -> Block:
    (block,) = (block for block in blocks(page) if words in block.text)
    return block
