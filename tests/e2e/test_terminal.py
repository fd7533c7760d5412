"""What people see, and Ctrl-C."""

import json
import os
import pty
import re
import signal
from contextlib import suppress

import pytest

COLOUR = re.compile(r"\x1b\[\d+m")


def on_terminal(project, *args, **env):
    ours, theirs = pty.openpty()
    env = project.env | {"TERM": "xterm"} | env
    screen = b""
    with project.start(*args, stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        with suppress(OSError):  # Linux reports a closed terminal as an error.
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert process.returncode == 0, screen
    return screen.decode()


@pytest.fixture
def doubled(shop):
    shop.edit("orders", "id, amount", "id, amount * 2 as amount")
    return shop


def test_a_terminal_gets_a_progress_bar_and_changed_cells_in_colour(doubled):
    assert re.search(r"\[=+>? +\] 1/2 totals", on_terminal(doubled, "run"))
    assert "\x1b[31m20\x1b[0m -> \x1b[32m40\x1b[0m" in on_terminal(doubled, "diff")


def test_colour_can_be_turned_off(doubled):
    assert not COLOUR.search(on_terminal(doubled, "run", NO_COLOR="1"))

    for screen in (
        on_terminal(doubled, "diff", NO_COLOR="1"),
        on_terminal(doubled, "diff", "--no-color"),
        on_terminal(doubled, "diff", TERM="dumb"),
    ):
        assert "20 -> 40" in screen
        assert not COLOUR.search(screen)


def test_a_pipe_gets_plain_lines_with_reasons_and_the_next_command(doubled):
    run = doubled.cli("run", "--change-set", "x")
    diff = doubled.cli("diff", "--change-set", "x")

    assert re.search(r"^orders: ran \(2 rows, \d+ms\) - edited$", run.stdout, re.MULTILINE)
    assert "orders has changed" in run.stdout
    assert run.stdout.endswith("next: reble diff --change-set x\n")
    assert "default.orders: +0 -0 ~2 (0 unchanged)" in diff.stdout
    assert diff.stdout.endswith("next: reble promote --change-set x\n")
    assert "\x1b" not in run.stdout + run.stderr + diff.stdout + diff.stderr


def test_control_characters_in_data_are_shown_as_text(project):
    screen = on_terminal(project, "query", "select chr(27) || '[2Jgone' as v", NO_COLOR="1")

    assert r"\u001b[2Jgone" in screen
    assert "\x1b[2J" not in screen


def test_ctrl_c_exits_130_and_the_next_run_carries_on(shop):
    shop.edit("orders", "> 10", "> 0")
    endless = ", range(1000000000000000) t(n) where hash(n + id) = 0"
    shop.edit("totals", "from orders", "from orders" + endless)
    shop.edit("totals", "sum", "max")

    with shop.start("run", "--events") as process:
        try:
            for line in process.stdout:
                if json.loads(line).get("model") == "totals":
                    break
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
        assert json.loads(process.stdout.readlines()[-1])["ok"] is False

    assert shop.values("orders") == [2, 3]
    shop.reble("promote", code=4)
    shop.edit("totals", endless, "")
    assert shop.reble("run").ran == {"totals"}
    shop.reble("promote")
    assert (shop.values("orders"), shop.values("totals")) == ([1, 2, 3], [30])
