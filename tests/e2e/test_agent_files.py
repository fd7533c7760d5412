"""The skills, the recipes' commands and llms.txt stay true to the program and the docs."""

import re
import shlex
import subprocess
import sys
from textwrap import dedent

import pytest
import strictyaml
from harness import ROOT

SKILLS = ["reble-branching", "reble-migrations"]
PAGES = ["AGENTS.md", "docs/recipes.md", *(f"skills/{name}/SKILL.md" for name in SKILLS)]


def skill(name: str) -> str:
    return (ROOT / f"skills/{name}/SKILL.md").read_text()


def blocks(text: str) -> list[tuple[str, str]]:
    found = re.findall(r"```(\w+)\n(.*?) *```", text, re.DOTALL)
    return [(language, dedent(body)) for language, body in found]


def run_block(project, block: str) -> None:
    for words in map(shlex.split, block.splitlines()):
        if words[0] == "export":
            project.env.update([words[1].split("=")])
        else:
            assert words[0] == "reble"
            project.cli(*words[1:])


@pytest.fixture
def example(bare):
    bare.reble("init", "--example")
    bare.publish()
    return bare


def test_llms_txt_is_up_to_date():
    done = subprocess.run(
        [sys.executable, ROOT / "tools/llms_txt.py", "--check"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [*PAGES, "llms.txt", "llms-full.txt"])
def test_links_lead_to_files(page):
    file = ROOT / page
    links = re.findall(r"\]\((?!\w+:)([^)#\s]+)", file.read_text())

    assert [link for link in links if not (file.parent / link).exists()] == []


@pytest.mark.parametrize("name", SKILLS)
def test_a_skill_has_its_name_and_a_description(name):
    header = strictyaml.load(skill(name).split("---\n")[1]).data

    assert header["name"] == name
    assert 0 < len(header["description"]) <= 1024


def test_every_command_and_flag_that_is_named_exists(bare):
    common, *sections = bare.cli("--reference").stdout.split("\n## reble ")
    flags = {
        section.split("\n")[0]: set(re.findall(r"`(-[\w-]+)`", common + section))
        for section in sections
    }
    flags |= {"mcp": set(), "completion": set()}
    text = "\n".join((ROOT / page).read_text() for page in PAGES)
    mentions = re.findall(r"`reble ([^`\n]+)`", text)

    assert len(mentions) > 10
    for mention in mentions:
        (command,) = (name for name in flags if f"{mention} ".startswith(f"{name} "))
        assert set(re.findall(r" (--?[a-z][\w-]*)", mention)) <= flags[command], mention


def test_the_branching_skill_works_as_written(example):
    total = "select sum(amount) from orders"
    totals = [example.query(total)]

    for language, block in blocks(skill("reble-branching")):
        if language == "sql":
            example.write("models/orders.sql", block)
        else:
            run_block(example, block)
            totals.append(example.query(total, "--branch", "main"))

    assert [each != totals[0] for each in totals] == [False, False, False, True, False]


def test_the_migrations_skill_works_as_written(example):
    start, statement, plan, rehearse, publish = (b for _, b in blocks(skill("reble-migrations")))

    run_block(example, start)
    (file,) = (example.root / "migrations").glob("*.sql")
    file.write_text(file.read_text().replace("-- upgrade\n", f"-- upgrade\n{statement}"))
    breaks = example.reble(*plan.split()[1:]).data["breaks"]
    assert [each["model"] for each in breaks] == ["orders"]

    example.edit("orders", "amount_cents", "cents")
    run_block(example, rehearse)
    assert example.query("from raw_orders select amount_cents limit 1", "--branch", "main")
    run_block(example, publish)
    assert example.query("from raw_orders select cents limit 1", "--branch", "main")
