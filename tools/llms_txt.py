#!/usr/bin/env python3
"""Writes llms.txt, an index of the documentation for coding agents, and llms-full.txt, its text.

The pages and their order come from the tables in README.md.
"""

from __future__ import annotations

import argparse
import posixpath
import re
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
PAGE_ROW = re.compile(r"^\| \[(.+?)\]\((docs/\S+\.md)\) \| (.+) \|$", re.MULTILINE)
CODE_OR_LINK = re.compile(
    r"^```.*?^```|`[^`\n]*`|\]\((?!\w+:)([^)\s]+)\)", re.MULTILINE | re.DOTALL
)


def read(path: str | Path) -> str:
    return (PROJECT / path).read_text(encoding="utf-8")


def with_links_from_root(path: str) -> str:
    def moved(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        if found[1].startswith("#"):
            return f"]({path}{found[1]})"
        return f"]({posixpath.normpath(posixpath.join(posixpath.dirname(path), found[1]))})"

    return CODE_OR_LINK.sub(moved, read(path))


def skill_line(file: Path) -> str:
    description = read(file).split("\ndescription: ")[1].splitlines()[0]
    return f"- [{file.parent.name}]({file.relative_to(PROJECT)}): {description}"


def generated() -> dict[str, str]:
    readme = read("README.md")
    title, summary = readme.split("\n\n")[:2]
    pages = PAGE_ROW.findall(readme)
    paths = [path for _, path, _ in pages]
    on_disk = {str(file.relative_to(PROJECT)) for file in PROJECT.glob("docs/**/*.md")}
    if unlisted := on_disk - set(paths):
        sys.exit(f"The tables in README.md lack {', '.join(sorted(unlisted))}")
    index = [
        f"{title}\n\n> {' '.join(summary.splitlines())}\n\n## Docs\n",
        "- [README](README.md): Install, first steps, guarantees and limits",
        *(f"- [{name}]({path}): {topic}" for name, path, topic in pages),
        "\n## Skills\n",
        *map(skill_line, sorted(PROJECT.glob("skills/*/SKILL.md"))),
        "\n## Optional\n",
        "- [Everything](llms-full.txt): The README and all the pages in one file\n",
    ]
    texts = [f"<!-- {path} -->\n{with_links_from_root(path)}" for path in ["README.md", *paths]]
    return {"llms.txt": "\n".join(index), "llms-full.txt": "\n".join(texts)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if they are out of date")
    arguments = parser.parse_args()
    for name, text in generated().items():
        if not arguments.check:
            (PROJECT / name).write_text(text, encoding="utf-8")
        elif not (PROJECT / name).exists() or read(name) != text:
            sys.exit(f"{name} is out of date: run make docs")


if __name__ == "__main__":
    main()
