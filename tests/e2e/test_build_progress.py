"""What `make` prints while it compiles, when its output is a log."""

import subprocess

from harness import ROOT, TIMEOUT_SECONDS

FAILING_BUILD = """
for step in $(seq 150); do echo "[$step/150, 00:00] Building $step.o"; done
echo "FAILED: 150.o"; echo "  a.cpp:1: error"; exit 3
"""


def test_a_log_gets_a_few_steps_all_errors_and_the_exit_code():
    done = subprocess.run(
        [ROOT / "tools/show-progress", "bash", "-c", FAILING_BUILD],
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    *steps, failed, error = done.stdout.splitlines()

    assert steps[0] == "[1/150, 00:00] Building 1.o" and len(steps) < 15
    assert (failed, error, done.returncode) == ("FAILED: 150.o", "  a.cpp:1: error", 3)
