"""What scripts rely on: the envelope, events and exit codes."""

import json
import re

import pytest
from harness import ROOT

ENVELOPE = ["reble", "command", "ok", "branch", "data", "warnings", "errors"]


def test_every_command_prints_the_same_envelope(shop):
    shop.edit("orders", "> 10", "> 0")
    shop.write("more.csv", "id\n1\n")
    version = shop.cli("--version").stdout.split()[1]
    local = {"git": None, "data": "local", "changeset": "local"}

    for command, args, branch in (
        ("estimate", [], local),
        ("run", [], local),
        ("diff", [], local),
        ("status", [], local),
        ("query", ["select 1"], local),
        ("branch list", [], {}),
        ("branch show", ["local"], {}),
        ("promote", [], local),
        ("load", ["more", "more.csv"], {}),
        ("branch create", ["local"], local),
        ("branch discard", ["local"], {}),
        ("gc", [], {}),
        ("init", ["--yes"], {}),
    ):
        text = shop.cli(*command.split(), *args, "--json").stdout
        envelope = json.loads(text)
        assert list(envelope) == ENVELOPE
        assert text.startswith(f'{{\n  "reble": "{version}",\n')
        assert (envelope["command"], envelope["ok"], envelope["branch"]) == (command, True, branch)


def test_a_failure_prints_the_envelope_with_its_errors(bare):
    done = bare.cli("run", "--json", code=2)

    envelope = json.loads(done.stdout)
    assert list(envelope) == ENVELOPE
    assert envelope["ok"] is False
    assert "reble.yml" in envelope["errors"][0]
    assert done.stderr.startswith("error: ")


def test_events_come_one_to_a_line_before_the_envelope(shop):
    def events(command):
        *records, envelope = map(json.loads, shop.cli(command, "--events").stdout.splitlines())
        assert list(envelope) == ENVELOPE
        for record in records:
            assert list(record)[:5] == ["reble", "events", "command", "event", "ts"]
            assert (record["events"], record["command"]) == ("1", command)
        return records

    assert events("run") == []
    shop.edit("orders", "> 10", "> 0")

    run = events("run")
    assert [(record["event"], record.get("model")) for record in run] == [
        ("run.begin", None),
        ("model.start", "orders"),
        ("model.end", "orders"),
        ("model.start", "totals"),
        ("model.end", "totals"),
        ("run.end", None),
    ]
    assert [run[0][key] for key in ("edited", "downstream", "pinned_inputs")] == [
        ["orders"],
        ["totals"],
        ["raw_orders"],
    ]
    assert (run[2]["status"], run[2]["rows_written"], run[-1]["ok"]) == ("ran", 3, True)

    begin, end, *_ = events("diff")
    assert (begin["event"], begin["table"]) == ("diff.table.begin", "default.orders")
    assert (end["event"], end["table"], end["added"]) == ("diff.table.end", "default.orders", 1)


@pytest.mark.parametrize(
    ("args", "code", "says"),
    [
        ("run --models nothing", 1, "nothing"),
        ("diff one", 1, "there is no table"),
        ("run --no-such-flag", 2, "--no-such-flag"),
        ("frobnicate", 2, "frobnicate"),
        ("run --depth minus", 2, "depth"),
        ("run --refresh --models one", 2, "--models"),
        ("run --force --dry-run", 2, "--dry-run"),
        ("diff --change-set unknown", 2, "unknown"),
        ("promote --change-set unknown", 2, "unknown"),
        ("diff", 5, "nothing to diff"),
    ],
)
def test_a_mistaken_command_has_its_exit_code(project, args, code, says):
    project.model("one", "select 1 as id")
    project.reble("branch", "create", "work")

    assert says in project.reble(*args.split(), code=code).error


def test_a_project_without_models_exits_6(project):
    assert "no models" in project.reble("run", code=6).error


def test_a_diff_key_that_names_no_column_exits_7(project):
    project.model("one", "select 1 as id", key="idd")
    project.reble("run")

    assert "idd" in project.reble("diff", code=7).error


def test_a_required_key_that_is_missing_exits_7_in_diff_and_in_a_drifted_promote(shop):
    shop.configure("diff:\n  on_missing_key: error\n")
    shop.edit("totals", "sum", "max")
    shop.reble("run")
    assert "totals" in shop.reble("diff", code=7).error

    shop.append("orders", id=[4], amount=[40])
    shop.reble("promote", code=7)
    assert shop.values("totals") == [50]


def test_quiet_prints_nothing_on_success(shop):
    done = shop.cli("-q", "run", "--force")

    assert (done.stdout, done.stderr) == ("", "")
    assert shop.values("totals", "local") == [50]


def test_the_version_is_one_line(bare):
    assert re.fullmatch(r"reble \d+\.\d+\.\d+\n", bare.cli("--version").stdout)


def test_the_command_reference_in_the_docs_is_current(bare):
    assert (ROOT / "docs/reference/commands.md").read_text() == bare.cli("--reference").stdout
