"""The example workflows' own `run:` steps, with stand-ins for the runner, `gh` and `pipx`."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import strictyaml
from harness import REBLE, ROOT, TIMEOUT_SECONDS, Project
from migrating import sql_revision

pytestmark = pytest.mark.skipif(not shutil.which("jq"), reason="the workflows need jq")

BOT = "github-actions[bot]"
REPOSITORY = "example/shop"
# Keeps the comments of pull request 7 in a file, and lists them one to a page.
GH = f"""#!{sys.executable} -S
import json, os, pathlib, sys
words = sys.argv[1:]
assert words[0] == "api" and os.environ["GH_TOKEN"] == "token"
file = pathlib.Path(sys.argv[0]).with_name("comments.json")
comments = json.loads(file.read_text())
(path,) = (w.removeprefix("repos/{REPOSITORY}/issues/") for w in words if w.startswith("repos/"))
if "--method" not in words:
    assert path == "7/comments" and "--paginate" in words
    print("".join(json.dumps([comment]) for comment in comments) or "[]")
    sys.exit()
body = pathlib.Path(words[words.index("--field") + 1].removeprefix("body=@")).read_text()
if "POST" in words:
    assert path == "7/comments"
    comments.append(dict(id=len(comments) + 1, user=dict(login="{BOT}"), body=body))
else:
    assert "PATCH" in words
    comments[int(path.removeprefix("comments/")) - 1]["body"] = body
file.write_text(json.dumps(comments))
"""


def evaluate(expression: str, context: dict) -> object:
    """As much of GitHub's expression language as the examples use."""
    operators = {"&&": " and ", "!": " not ", "cancelled()": "False"}

    def translate(word: re.Match) -> str:
        return repr(context[word["name"]]) if word["name"] else operators.get(word[0], word[0])

    words = r"'[^']*'|&&|!=|!|cancelled\(\)|(?P<name>[a-z][\w.-]*)"
    return eval(re.sub(words, translate, expression.removeprefix("${{").removesuffix("}}")))


def expand(text: str, context: dict) -> str:
    return re.sub(r"\$\{\{.*?\}\}", lambda part: str(evaluate(part[0], context)), text)


class GitHub:
    """Runs each job in a new, detached checkout of `origin`."""

    def __init__(self, origin: Project):
        self.origin = origin
        self.jobs = 0
        self.artifact = ""
        self.bin = origin.folder / "bin"
        self.bin.mkdir()
        for name, script in {"gh": GH, "pipx": '#!/bin/sh\n[ "$*" = "install a.whl" ]\n'}.items():
            (self.bin / name).write_text(script)
            (self.bin / name).chmod(0o755)
        self.comments_file = self.bin / "comments.json"
        self.comments_file.write_text("[]")

    @property
    def comments(self) -> list[str]:
        return [comment["body"] for comment in json.loads(self.comments_file.read_text())]

    def push(self) -> dict[str, str | None]:
        self.origin.commit()
        return self.pull_request("synchronize")

    def merge(self) -> dict[str, str | None]:
        self.origin.git("checkout", "main")
        self.origin.git("merge", "--no-ff", "--no-edit", "change")
        return self.pull_request("closed", merged=True)

    def pull_request(self, action, merged=False, source=REPOSITORY) -> dict[str, str | None]:
        event = {
            "github.event.action": action,
            "github.event.pull_request.number": 7,
            "github.event.pull_request.merged": merged,
            "github.event.pull_request.head.repo.full_name": source,
        }
        return self.workflow("pull-request", event)

    def workflow(self, name: str, event: dict) -> dict[str, str | None]:
        """The jobs that ran, each with the name of its first failed step."""
        text = (ROOT / f"examples/github/{name}.yml").read_text()
        workflow = strictyaml.dirty_load(text, allow_flow_style=True).data
        context = event | {
            "github.repository": REPOSITORY,
            "github.token": "token",
            "vars.REBLE_WHEEL": "a.whl",
        }
        return {
            name: self.job(job["steps"], workflow["env"], dict(context))
            for name, job in workflow["jobs"].items()
            if "if" not in job or evaluate(job["if"], context)
        }

    def job(self, steps: list[dict], variables: dict, context: dict) -> str | None:
        self.jobs += 1
        checkout = self.origin.clone(f"job{self.jobs}", user="runner")
        context["runner.temp"] = tempfile.mkdtemp(dir=self.origin.folder)
        env = checkout.env | {
            "PATH": f"{self.bin}:{REBLE.parent}:{checkout.env['PATH']}",
            "GITHUB_REPOSITORY": REPOSITORY,
            "RUNNER_TEMP": context["runner.temp"],
        }
        failed = None
        for step in steps:
            if not (evaluate(step["if"], context) if "if" in step else failed is None):
                continue
            if "uses" in step:
                self.action(step, checkout, context)
                continue
            given = variables | step.get("env", {})
            done = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", step["run"]],
                cwd=checkout.root,
                env=env | {name: expand(value, context) for name, value in given.items()},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                timeout=TIMEOUT_SECONDS,
            )
            print(f"== {step['name']}\n{done.stdout}{done.stderr}")
            context[f"steps.{step.get('id')}.outcome"] = "failure" if done.returncode else "success"
            failed = failed or (step["name"] if done.returncode else None)
        return failed

    def action(self, step: dict, checkout: Project, context: dict) -> None:
        if step["uses"].startswith("actions/checkout@"):
            checkout.git("checkout", "--detach", f"origin/{step['with'].get('ref', 'change')}")
        else:
            assert step["uses"].startswith("actions/upload-artifact@")
            self.artifact = Path(expand(step["with"]["path"], context)).read_text()
            context[f"steps.{step['id']}.outputs.artifact-url"] = "https://example.invalid/page"


@pytest.fixture
def github(shop):
    shop.git_init()
    shop.git("checkout", "-b", "change")
    return GitHub(shop)


def test_a_pull_request_keeps_one_comment_and_is_published_on_merge(shop, github):
    others = [("ana", "<!-- reble diff -->\nquoted"), (BOT, "Coverage is 90%")]
    github.comments_file.write_text(
        json.dumps(
            [
                {"id": number, "user": {"login": login}, "body": body}
                for number, (login, body) in enumerate(others, 1)
            ]
        )
    )
    shop.edit("orders", "> 10", "> 20")
    assert github.push() == {"review": None}
    assert "| `default.orders` | 0 | 1 | 0 |" in github.comments[2]

    sql_revision(shop, "0001_cents", "ALTER TABLE raw_orders RENAME COLUMN amount TO cents;")
    shop.model("orders", "select id, cents as amount from raw_orders", key="id")
    assert github.push() == {"review": None}

    *theirs, ours = github.comments
    assert theirs == [body for _, body in others]
    assert "| `default.orders` | 1 | 0 | 0 |" in ours
    assert ours.endswith("[Full report](https://example.invalid/page)\n")
    assert 'class="node migrated"' in github.artifact
    assert shop.values("orders") == [2, 3]

    assert github.merge() == {"publish": None}
    assert shop.values("orders") == [1, 2, 3]
    assert shop.columns("raw_orders")[1][0] == "cents"
    assert shop.reble("branch", "list").data["branches"] == []


def test_a_failed_check_is_reported_fails_the_job_and_is_not_published(shop, github):
    shop.model("orders", "from raw_orders", key="id", check="amount > 10")

    assert github.push() == {"review": "Check"}
    assert "**1 failed" in github.comments[0]
    assert github.merge() == {"publish": "Promote"}
    assert shop.values("orders") == [2, 3]


def test_a_broken_model_updates_the_comment_and_closing_discards_the_branch(shop, github):
    shop.edit("orders", "> 10", "> 20")
    github.push()
    shop.edit("totals", "sum(amount)", "sum(missing)")

    assert github.push() == {"review": "Build"}
    (comment,) = github.comments
    assert "**Out of date:** the branch lacks a run of `totals`" in comment
    assert github.pull_request("closed") == {"discard": None}
    assert list(shop.refs("orders")) == list(shop.refs("raw_orders")) == ["main"]


def test_a_pull_request_that_touches_no_model_passes_and_writes_nothing(shop, github):
    before = shop.fingerprint()
    shop.write("README.md", "Shop\n")

    assert github.push() == {"review": None}
    assert "No table changes" in github.comments[0]
    assert github.pull_request("closed") == {"discard": None}
    assert github.merge() == {"publish": None}
    assert shop.fingerprint() == before


def test_no_job_runs_for_a_fork(github):
    for action, merged in [("opened", False), ("closed", False), ("closed", True)]:
        assert github.pull_request(action, merged, source="fork/shop") == {}


def test_the_nightly_job_publishes_new_rows_unless_a_check_fails(shop, github):
    shop.git("checkout", "main")
    shop.write("checks/small.sql", "from orders where amount > 100")
    shop.commit()

    shop.append("raw_orders", id=[4], amount=[40])
    assert github.workflow("nightly", {}) == {"refresh": None}
    assert shop.values("totals") == [90]

    shop.append("raw_orders", id=[5], amount=[500])
    assert github.workflow("nightly", {}) == {"refresh": "Refresh"}
    assert shop.values("totals") == [90]
