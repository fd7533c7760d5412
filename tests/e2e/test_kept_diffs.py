"""A diff of a large table serves the report and the promote that follow it."""

from pathlib import Path

import pytest

ROWS = 100_000


@pytest.fixture
def edited(project):
    project.append("raw", id=list(range(ROWS)))
    project.model("amounts", "select id, id % 10 as amount from raw", key="id")
    project.publish()
    project.edit("amounts", "id % 10", "if(id < 7, -1, id % 10)")
    return project


def hide_rows(project, table):
    for file in project.table(table).inspect.all_data_files()["file_path"].to_pylist():
        Path(file.removeprefix("file://")).write_bytes(b"")


@pytest.mark.parametrize("has_newer_input", [False, True])
def test_the_report_and_the_expectations_read_no_row_again(edited, has_newer_input):
    if has_newer_input:
        edited.append("raw", id=[ROWS])
    edited.reble("run")
    first = edited.reble("diff").data["tables"]
    assert first[0]["changed"] == 7
    assert first[0]["baseline"] == ("sql" if has_newer_input else "table")

    for table in ("raw", "amounts"):
        hide_rows(edited, table)

    assert edited.reble("diff").data["tables"] == first
    assert "amount" in edited.reble("diff", "--format", "markdown").data["report"]
    assert "7 of 100,00" in edited.reble("promote", "--expect", "max-rows=6", code=4).error
    edited.forget()
    assert not edited.reble("diff", code=1).data.get("tables")


def test_another_run_or_setting_is_compared_afresh(edited):
    edited.reble("run")
    assert edited.reble("diff").data["tables"][0]["changed"] == 7
    assert edited.reble("diff", "--ignore-columns", "amount").data["tables"][0]["changed"] == 0

    edited.edit("amounts", "id < 7", "id < 9")
    edited.reble("run")

    assert edited.reble("diff").data["tables"][0]["changed"] == 9
