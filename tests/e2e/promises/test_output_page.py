"""docs/reference/output.md says what the recorded replies hold, no less and no more."""

import re

import pytest
from harness import ROOT
from notation import Misfit, Notation
from promises import recorded_steps

PAGE = (ROOT / "docs/reference/output.md").read_text()


def test_every_recorded_field_is_documented_and_every_documented_one_recorded():
    page = Notation(PAGE)
    common = page.types["Event"][0].fields
    found = set()
    for name, step in recorded_steps().items():
        reply = step["reply"]
        for event, records in reply.pop("events", {}).items():
            for record in records:
                shared = {key: record.pop(key) for key in common}
                found |= page.fit(shared, page.types["Event"], event)
                found |= page.fit(record, page.types[event], event)
        found |= page.fit(reply, page.types["Envelope"], name)
        found |= page.fit(
            reply["data"], page.types[reply["command"]], f"{name}: data", not reply["ok"]
        )
        assert reply["ok"] == (step["exit"] == 0)

    unrecorded = sorted(field.place for field in page.fields - found)
    assert not unrecorded, f"add steps to tour.py that give {unrecorded}"


def test_the_exit_codes_are_those_recorded_and_the_interrupt():
    documented = set(map(int, re.findall(r"^\| (\d+) \|", PAGE, re.MULTILINE)))
    assert documented == {step["exit"] for step in recorded_steps().values()} | {130}


@pytest.mark.parametrize(
    "data",
    [
        {"refs": [], "more": 1},
        {},
        {"refs": [{"table": "orders", "ref": "fix", "snapshot": 1}]},
        {"refs": [{"table": ["orders"], "ref": "fix", "snapshot": 1.5}]},
    ],
)
def test_a_reply_that_differs_from_the_page_does_not_fit(data):
    page = Notation(PAGE)
    with pytest.raises(Misfit):
        page.fit(data, page.types["branch show"], "data")
