"""Users' files, JSON and MCP messages past their limits are refused in words, in bounded memory."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import TIMEOUT_SECONDS, cap_memory

MIB = 1 << 20


def capped(project, *args, code, stdin=""):
    with project.start(
        *args, stdin=subprocess.PIPE, preexec_fn=lambda: cap_memory(1536)
    ) as process:
        try:
            out, err = process.communicate(stdin, TIMEOUT_SECONDS)
        finally:
            process.kill()
    assert process.returncode == code, err[:1000]
    return out, err


def laughs():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]" for n in range(1, 12)]
    return "\n".join(["l0: &l0 ha", *levels])


YAML = {
    "size": (lambda: "#" * (2 * MIB + 1), "larger than 2 MiB"),
    "depth": (lambda: "a: " + "[" * 51 + "]" * 51, "more than 50 levels"),
    "the parser's depth": (lambda: "a: " + "[" * 100_000, "more than 50 levels"),
    "an alias of itself": (lambda: "a: &a [*a]", "more than 50 levels"),
    "aliases of aliases": (laughs, "more than 100,000 values"),
    "aliases of a long text": (
        lambda: f"a: &a {'x' * 100_000}\nb: [{'*a,' * 50_000}]",
        "past 32 MiB",
    ),
    "a long key": (lambda: f"? {'k' * 100_000}\n: [{'v,' * 50_000}]", "past 32 MiB"),
    "keys": (lambda: "".join(f"k{n}: v\n" for n in range(10_001)), "more than 10,000 keys"),
    "two documents": (lambda: "---\na: 1\n---\nb: 2\n", "line 3 starts a second document"),
    "a merge of text": (lambda: "<<: text", "<< takes a mapping"),
    "a no-break space": (lambda: "a:\u00a01\nb: 2\n", "no-break space"),
}
READERS = {
    "reble.yml": ["status"],
    ".pyiceberg.yaml": ["status"],
    "contracts/orders.yaml": ["schema", "revision", "-m", "x", "--autogenerate"],
}


@pytest.mark.parametrize("case", YAML)
def test_yaml_past_a_limit_is_refused(project, case):
    text, says = YAML[case]
    project.write("reble.yml", text())

    _, error = capped(project, "status", code=2)

    assert error.startswith("error: reble.yml")
    assert says in error


@pytest.mark.parametrize("file", READERS)
def test_every_yaml_file_has_the_limits(project, file):
    path = project.write(file, YAML["aliases of a long text"][0]())
    assert "past 32 MiB" in capped(project, *READERS[file], code=2)[1]

    os.truncate(path, 4096 * MIB)
    error = capped(project, *READERS[file], code=2)[1]
    assert f"{path.name}: it is larger than 2 MiB" in error


@pytest.mark.parametrize(
    ("file", "command", "code", "says"),
    [
        ("models/a.sql", "run", 6, "4 MiB"),
        ("macros/a.sql", "run", 6, "4 MiB"),
        ("checks/a.sql", "check", 6, "4 MiB"),
        ("seeds/a.csv", "run", 6, "16 MiB"),
        ("tests/a.yml", "test", 4, "2 MiB"),
        ("migrations/0001_a.sql", "schema migrate", 1, "4 MiB"),
    ],
)
def test_a_file_that_would_not_fit_in_memory_is_refused_unread(project, file, command, code, says):
    os.truncate(project.write(file, "unit_tests: [{model: a}]\n"), 4096 * MIB)

    error = capped(project, *command.split(), code=code)[1]

    assert file in error and says in error


@pytest.mark.parametrize(
    ("file", "line", "count", "says"),
    [
        ("models/a.sql", "-- check: true\n", 10_001, "more than 10,000 lines"),
        ("macros/a.sql", "create or replace macro f() as 1;", 2001, "2,000 macros"),
        ("macros/a.sql", "\n", 50_001, "50,000 lines"),
        ("macros/a.sql", "1,", 250_001, "500,000 tokens"),
    ],
)
def test_too_many_header_lines_or_macros_are_refused(project, file, line, count, says):
    project.write(file, line * count)

    error = capped(project, "run", code=6)[1]

    assert file in error and says in error


def test_one_document_may_have_markers_around_it(project):
    text = (project.root / "reble.yml").read_text()
    project.write("reble.yml", f"%YAML 1.2\n# A remark\n---\n{text}...\n---\n# Nothing more\n")

    assert project.reble("branch", "list").data == {"branches": []}


def many_keys():
    return json.dumps(dict.fromkeys(range(100_001), 0))


def test_table_metadata_past_a_limit_is_refused(project):
    project.append("raw", id=[1])
    file = Path(project.table("raw").metadata_location.removeprefix("file://"))

    def refusal():
        error = capped(project, "log", "raw", code=1)[1]
        assert file.name in error
        return error

    file.write_text('{"a":' * 4001)
    assert "more than 4000 levels" in refusal()
    file.write_text(many_keys())
    assert "more than 100,000 keys" in refusal()
    os.truncate(file, 512 * MIB + 1)
    assert "larger than 512 MiB" in refusal()


def test_an_mcp_message_past_a_limit_is_refused_and_the_next_is_served(project):
    refused = {
        "x" * (9 * MIB): "larger than 8 MiB",
        "[" * MIB: "more than 4000 levels",
        many_keys(): "more than 100,000 keys",
        json.dumps([0] * 1001): "more than 1,000 messages",
        '"' + "x" * MIB: "invalid JSON",
    }
    deepest = '{"name": "reble_log", "arguments": {"limit": ' + "[" * 3997 + "]" * 3997 + "}}"
    last = f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {deepest}}}'

    out, _ = capped(project, "mcp", code=0, stdin="\n".join([*refused, last]))

    *errors, answer = map(json.loads, out.splitlines())
    for error, says in zip(errors, refused.values(), strict=True):
        assert says in error["error"]["message"]
    assert "limit must be a whole number" in answer["result"]["structuredContent"]["errors"][0]
    assert len(out) < 5000
