"""What a release has promised, as recorded and as this build has it. Later ones may only add."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import REBLE, ROOT, TIMEOUT_SECONDS, Project
from interfaces import fields, mcp_tools, types_by_path
from migrating import OPS
from stored_warehouse import RECORDED

REPLIES = RECORDED / "replies.jsonl"
# Scripts compare these fields with fixed words.
ENUMERATED = re.compile(r"\b(events|status|kind|role|via|key_source|direction|would)$|^command$")
OPTION = re.compile(
    r"^  (?:(-\w),)? {1,8}(--[\w-]+)(?:, (--[\w-]+))?"
    r"(?: ([A-Z,]+\b(?: \.\.\.)?))?(.*(?:\n {20}.*)*)",
    re.MULTILINE,
)
LISTED_NAMES = re.compile(r"^  (\w[\w-]*(?:, [\w-]+)*)", re.MULTILINE)


def command_line(project: Project, program: Path, *words: str) -> Iterator[str]:
    """Each command with its arguments in order and its flags, from --help."""
    text = subprocess.check_output(
        [program, *words, "--help"], env=project.env, text=True, timeout=TIMEOUT_SECONDS
    )
    sections = dict(re.findall(r"^([A-Z]+):\n((?:.+\n)+)", text, re.MULTILINE))
    command = " ".join([program.name, *words])
    yield command
    for position, name in enumerate(LISTED_NAMES.findall(sections.get("POSITIONALS", "")), 1):
        yield f"{command} argument {position}: {name}"
    for short, long, alias, value, meaning in OPTION.findall(sections["OPTIONS"]):
        for flag in filter(None, (short, long, alias)):
            yield f"{command} {flag} {value}".strip()
        for choices in re.findall(r"One of: (.*?)\.", " ".join(meaning.split())):
            yield from (f"{command} {long} = {choice}" for choice in choices.split(", "))
    for names in LISTED_NAMES.findall(sections.get("SUBCOMMANDS", "")):
        for name in names.split(", "):
            yield from command_line(project, program, *words, name)


def command_lines(project: Project) -> set[str]:
    return {*command_line(project, REBLE), *command_line(project, OPS)}


def python_names(project: Project) -> set[str]:
    script = Path(__file__).with_name("python_names.py")
    env = project.env | {"PYTHONPATH": str(ROOT / "python")}
    return set(subprocess.check_output([sys.executable, script], env=env, text=True).splitlines())


# By the file in which each is recorded.
NAME_LISTS: dict[str, Callable[[Project], set[str]]] = {
    "command-line.txt": command_lines,
    "mcp.txt": lambda project: mcp_tools(REBLE.with_name("reble-mcp"), project),
    "python.txt": python_names,
}


def recorded_lines(file: Path) -> list[str]:
    return file.read_text().splitlines() if file.exists() else []


def recorded_steps() -> dict[str, dict]:
    return {step.pop("step"): step for step in map(json.loads, recorded_lines(REPLIES))}


def facts_of(steps: dict[str, dict]) -> set[str]:
    """Each step's exit code, and the type of each field. Ids, times and wording do not count."""
    facts = set()
    for name, step in steps.items():
        facts.add(f"{name}: exit {step['exit']}")
        for path, types in types_by_path(step["reply"]).items():
            # A warning may come or go.
            if path != "warnings[]":
                facts.add(f"{name}: {path} is {' or '.join(sorted(types))}")
        for path, value in fields(step["reply"]):
            if ENUMERATED.search(path) and isinstance(value, str):
                facts.add(f"{name}: {path} = {value.split(':')[0]}")
    return facts
