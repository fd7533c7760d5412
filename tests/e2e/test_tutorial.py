"""The tutorial's commands, run in one shell, print what the page shows."""

import re
import subprocess

from harness import REBLE, TIMEOUT_SECONDS
from pages import blocks

END_OF_BLOCK = "--- end of block ---"
# What differs from one reader to the next.
VARYING = {
    r"/[^\s:]*/shop\b": "FOLDER",
    r"\b\d+ms\b|\b\d+\.\d+ ?s\b": "DURATION",
    r"\d{4}-\d\d-\d\d \d\d:\d\d": "TIME",
    r"\b\d{10,19}\b": "SNAPSHOT",
    r"\b[0-9a-f]{8}\b": "ID",
}


def comparable(output: str) -> list[str]:
    for pattern, name in VARYING.items():
        output = re.sub(pattern, name, output)
    lines = [" ".join(line.split()) for line in output.splitlines()]
    # Models that run in parallel finish in any order.
    finished = iter(sorted(line for line in lines if ": ran (" in line))
    return [next(finished) if ": ran (" in line else line for line in lines]


def test_the_tutorial_prints_what_it_shows(bare):
    scripts, shown = [], []
    for block in blocks("docs/start/tutorial.md"):
        if block.language == "sh":
            scripts.append(f"{block.text}echo '{END_OF_BLOCK}'\n")
            shown.append("")
        else:
            shown[-1] += block.text
    bare.home.joinpath(".gitconfig").write_text("[user]\nname = You\nemail = you@example.com\n")

    done = subprocess.run(
        ["bash", "-e", "-c", "".join(scripts)],
        cwd=bare.root,
        env=bare.env | {"PATH": f"{REBLE.parent}:{bare.env['PATH']}", "USER": "you"},
        input="",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=TIMEOUT_SECONDS,
    )

    assert done.returncode == 0, done.stdout
    printed = done.stdout.split(f"{END_OF_BLOCK}\n")[:-1]
    assert list(map(comparable, printed)) == list(map(comparable, shown))
