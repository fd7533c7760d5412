"""Change-sets taken from git."""

import pytest
from harness import Project


@pytest.fixture
def repo(shop):
    """On the git branch feat/all-orders, which has one committed edit."""
    shop.git_init()
    shop.git("switch", "--create", "feat/all-orders")
    shop.edit("orders", "> 10", "> 0")
    shop.commit()
    return shop


def test_the_git_branch_names_the_data_branch_and_git_is_never_run(repo):
    run = repo.reble("run", env={"PATH": ""})

    assert run["branch"] == {
        "git": "feat/all-orders",
        "data": "feat_all_orders",
        "changeset": "feat/all-orders",
    }
    assert repo.values("totals", "feat_all_orders") == [60]


def test_the_flag_beats_the_variable_which_beats_git(repo):
    env = {"REBLE_CHANGE_SET": "variable"}

    assert repo.reble("status", env=env)["branch"]["changeset"] == "variable"
    assert repo.reble("status", "--change-set", "flag", env=env)["branch"]["changeset"] == "flag"


def test_status_lists_uncommitted_files(repo):
    repo.edit("totals", "sum", "max")

    assert repo.reble("status").data["code"]["uncommitted"] == ["models/totals.sql"]


def test_a_detached_head_needs_a_change_set_or_the_branch_variable_of_ci(repo):
    repo.git("switch", "--detach")

    assert "--change-set" in repo.reble("run", code=2).error
    for variable in ("GITHUB_HEAD_REF", "CI_COMMIT_REF_NAME"):
        assert repo.reble("run", env={variable: "fix/it"})["branch"]["data"] == "fix_it"
    assert repo.values("totals", "fix_it") == [60]


def test_a_worktree_has_its_own_branch(repo):
    tree = Project(repo.folder, "tree")
    repo.git("worktree", "add", "-b", "side", tree.root, "main")
    tree.edit("totals", "sum", "max")

    assert tree.reble("run").ran == {"totals"}
    assert repo.values("totals", "side") == [30]


def test_a_shallow_clone_without_main_runs_and_promotes(repo):
    runner = repo.clone("runner", "--depth", "1", "--branch", "feat/all-orders")
    assert "main" not in runner.git("branch", "--all")

    assert runner.reble("run").ran == {"orders", "totals"}
    runner.reble("promote")
    assert repo.values("totals") == [60]


def test_git_branches_that_sanitise_alike_get_different_data_branches(repo):
    repo.git("switch", "--create", "a/b")
    first = repo.reble("run")["branch"]["data"]
    repo.git("switch", "--create", "a-b")
    repo.edit("orders", "> 0", "> 20")
    second = repo.reble("run")["branch"]["data"]

    assert (repo.values("totals", first), repo.values("totals", second)) == ([60], [30])


def test_git_says_whether_the_model_of_a_table_built_elsewhere_is_edited(project):
    project.append("raw", id=[1])
    for name in ("kept", "changed"):
        project.append(name, id=[1])
        project.model(name, "select id from raw")
    project.git_init()
    project.git("switch", "--create", "work")
    project.edit("changed", "select id", "select id + 1 as id")

    assert project.reble("run").ran == {"changed"}


def test_a_change_that_restores_older_sql_in_git_can_be_promoted(repo):
    repo.reble("run")
    repo.reble("promote")
    repo.git("switch", "main")
    repo.git("merge", "feat/all-orders")
    repo.git("switch", "--create", "undo")
    repo.git("revert", "--no-edit", "HEAD")

    repo.reble("run")
    repo.reble("promote")

    assert repo.values("totals") == [50]


@pytest.mark.parametrize(
    "variables",
    [{"GITHUB_HEAD_REF": "main"}, {"CI_COMMIT_REF_NAME": "main", "CI_MERGE_REQUEST_IID": "7"}],
)
def test_a_pull_request_from_the_main_of_a_fork_does_not_publish(repo, variables):
    repo.git("switch", "--detach")

    branch = repo.reble("run", env=variables)["branch"]["data"]

    assert (repo.values("totals"), repo.values("totals", branch)) == ([50], [60])


def test_a_git_branch_whose_name_only_sanitises_to_main_does_not_publish(repo):
    repo.git("switch", "--create", "правка/main")

    branch = repo.reble("run")["branch"]["data"]

    assert (repo.values("totals"), repo.values("totals", branch)) == ([50], [60])
