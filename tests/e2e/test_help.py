"""The help lists every command under a job, and each has an example that parses."""

import re
import shlex

from pages import blocks

LISTED = re.compile(r"^  ([a-z]+) +\S.*\n +\$ (reble .+)$", re.MULTILINE)
NEEDS_NO_PROJECT = {"init", "mcp", "completion"}


def names_after(project, *words: str) -> set[str]:
    """Shell completion reads the command table, and knows nothing of jobs."""
    return set(project.cli("--complete", *words, "").stdout.split())


def examples(project, *family: str) -> dict[str, str]:
    found = {}
    for name, example in LISTED.findall(project.cli(*family, "--help").stdout):
        text = project.cli(*family, name, "--help").stdout
        if "\nSUBCOMMANDS:\n" in text:
            assert set(dict(LISTED.findall(text))) == names_after(project, name)
            found |= examples(project, name)
        else:
            assert f"\nEXAMPLE:\n  {example}\n" in text
            found[" ".join([*family, name])] = example
    return found


def parses(project, example: str) -> bool:
    """Outside a project, a command line that is understood fails only for the lack of one."""
    return "reble.yml: No such file" in project.cli(*shlex.split(example)[1:], code=2).stderr


def test_every_command_is_listed_once_under_a_job(bare):
    listing = bare.cli("--help").stdout.split("\nSUBCOMMANDS:\n")[1]
    before, *jobs = re.split(r"^[A-Z].+:\n", listing, flags=re.MULTILINE)
    names = [[name for name, _ in LISTED.findall(job)] for job in jobs]

    assert before == "" and len(names) > 1 and all(names)
    assert sorted(name for job in names for name in job) == sorted(names_after(bare))


def test_every_command_has_an_example_that_parses(bare):
    found = examples(bare)

    assert all(example.startswith(f"reble {name}") for name, example in found.items())
    assert not parses(bare, "reble load raw_orders")
    assert not parses(bare, "reble copy a b --verify roughly")
    assert [found[n] for n in found.keys() - NEEDS_NO_PROJECT if not parses(bare, found[n])] == []
    for name in sorted(NEEDS_NO_PROJECT):
        bare.cli(*found[name].split()[1:], stdin="")


def test_the_reference_shows_the_same_examples(bare):
    shown = {block.text.strip() for block in blocks("docs/reference/commands.md", "sh")}

    assert shown == {each for n, each in examples(bare).items() if n not in ("mcp", "completion")}


def test_a_command_of_dbts_points_to_run(bare):
    assert "hint: reble run builds the seeds" in bare.cli("build", code=2).stderr
    assert "hint: reble --help" in bare.cli("rebuild", code=2).stderr
