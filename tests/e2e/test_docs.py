"""Every link, command, flag, make target, extra and source path that the docs name exists."""

import json
import re
import shlex
import subprocess
from functools import cache
from urllib.parse import unquote

import pytest
from harness import REBLE, ROOT, TIMEOUT_SECONDS
from pages import PAGES, all_blocks, blocks, prose, read

PROGRAMS = ["reble", "iceberg-ops"]
FLAG = re.compile(r"(?<![\w-])--?[a-z][a-z-]*[a-z]?(?![\w*-])")
# It prints docs/reference/commands.md, and --help leaves it out.
HIDDEN_FLAGS = {"--reference"}


def anchors(page: str) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def code_lines(page: str) -> list[str]:
    """The code spans, and the lines of the shell blocks."""
    spans = re.findall(r"`([^`\n]+)`", prose(page))
    return spans + [line for block in blocks(page, "sh") for line in block.text.splitlines()]


@cache
def help_of(program: str, *command: str) -> tuple[set[str], set[str]]:
    """A command's flags, and its subcommands."""
    text = subprocess.check_output(
        [REBLE.with_name(program), *command, "--help"], text=True, timeout=TIMEOUT_SECONDS
    )
    options, _, subcommands = text.partition("\nSUBCOMMANDS:\n")
    flags = re.findall(r"^ {2,10}((?:-[\w-]+,? +)+)", options.split("\nOPTIONS:")[1], re.MULTILINE)
    names = re.findall(r"^  ([\w-]+(?:, [\w-]+)*)", subcommands, re.MULTILINE)
    return set(FLAG.findall(" ".join(flags))), set(re.findall(r"[\w-]+", " ".join(names)))


def every_flag(*command: str) -> set[str]:
    flags, subcommands = help_of(*command)
    return flags.union(*(every_flag(*command, name) for name in subcommands))


def unknown_words(program: str, words: list[str]) -> set[str]:
    command, known, unknown = [program], set(HIDDEN_FLAGS), set()
    for previous, word in zip(["", *words], words, strict=False):
        flags, subcommands = help_of(*command)
        known |= flags
        if word in subcommands:
            command.append(word)
        elif subcommands and re.fullmatch(r"[a-z][a-z-]*", word) and not previous.startswith("-"):
            unknown.add(word)
    used = {word.split("=")[0] for word in words if FLAG.match(word)}
    return unknown | (used - known - every_flag(*command))


def command_lines(page: str) -> list[list[str]]:
    found = []
    for line in code_lines(page):
        for part in re.split(r"&&|\\?\||<\(|\)$", line):
            words = re.sub(r"^(\s*\w+=\S+)*\s*", "", part).split(maxsplit=1)
            if len(words) == 2 and words[0] in PROGRAMS:
                found.append([words[0], *shlex.split(words[1], comments=True)])
            elif len(words) == 2 and words[0] in help_of("reble")[1] and " --" in part:
                found.append(["reble", words[0], *shlex.split(words[1])])
    return found


@pytest.mark.parametrize("page", [*PAGES, "llms.txt", "llms-full.txt"])
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = unquote(link).partition("#")
        target = ((ROOT / page).parent / path if path else ROOT / page).resolve()
        if not target.exists() or (anchor and anchor not in anchors(str(target))):
            broken.append(link)

    assert broken == []


def test_a_wrong_command_or_flag_is_noticed():
    assert unknown_words("reble", ["--json", "schema", "plan", "--target", "2"]) == set()
    assert unknown_words("reble", ["schema", "plot"]) == {"plot"}
    assert unknown_words("reble", ["status", "--force"]) == {"--force"}
    assert ["reble", "init", "--example"] in command_lines("README.md")


@pytest.mark.parametrize("page", PAGES)
def test_command_lines_have_real_commands_and_flags(page):
    lines = command_lines(page)

    assert [" ".join(line) for line in lines if unknown_words(line[0], line[1:])] == []


# The benchmark has flags of its own.
@pytest.mark.parametrize("page", sorted(set(PAGES) - {"docs/reference/performance.md"}))
def test_a_flag_that_is_named_alone_exists(page):
    named = {flag for line in code_lines(page) if line[:2] == "--" for flag in FLAG.findall(line)}

    assert named - HIDDEN_FLAGS.union(*map(every_flag, PROGRAMS)) == set()


@pytest.mark.parametrize("page", PAGES)
def test_make_targets_extras_and_source_paths_exist(page):
    code = "\n".join(code_lines(page))
    targets = set(re.findall(r"^([\w-]+):", read("Makefile"), re.MULTILINE))
    extras = set(re.findall(r"^([\w-]+) = \[", read("pyproject.toml"), re.MULTILINE))
    paths = re.findall(r"(?<![\w/.])(?:src|tests|tools|bench|python|examples)/[\w/.-]*\w", code)

    assert set(re.findall(r"\bmake ([a-z][\w-]*)", code)) - targets == set()
    assert set(re.findall(r"pip install .*?\[([\w-]+)\]", code)) - extras == set()
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("block", all_blocks("json"), ids=str)
def test_a_json_example_parses(block):
    assert json.loads(block.text)
