"""Migrations over MCP."""

from migrating import history, names, python_revision, versions
from test_mcp import converse


def test_an_agent_generates_plans_applies_and_undoes_revisions(project):
    project.append("orders", id=[1], total=[2.5])
    python_revision(project, "0001_noisy", "print('not JSON')")
    project.write("contracts/orders.yaml", "columns:\n  - {name: amount, type: double}\n")

    async def conversation(agent):
        assert (await agent.call("schema_check"))["error"]["code"] == 3
        written = await agent.call(
            "schema_revision", message="rename", autogenerate=True, rename_hint=["total:amount"]
        )
        assert written.data["version"] == "0002"
        assert versions((await agent.call("schema_plan")).data["revisions"]) == ["0001", "0002"]
        assert versions((await agent.call("schema_migrate")).data["applied"]) == ["0001", "0002"]
        assert project.arrow("orders").to_pylist() == [{"id": 1, "amount": 2.5}]
        assert (await agent.call("schema_check"))["ok"]

        assert (await agent.call("schema_rollback", dry_run=True))["ok"]
        assert (await agent.call("schema_status")).data["current"] == "0002"
        assert (await agent.call("schema_rollback", target="9"))["error"]["code"] == 2
        assert (await agent.call("schema_rollback"))["ok"]
        assert versions((await agent.call("schema_history")).data["history"]) == ["0001", "0002"]

    converse(project, conversation)

    assert names(project, "orders") == ["id", "total"]
    assert history(project) == {"0001": "applied", "0002": "rolled_back"}


def test_an_agent_cannot_name_a_contract_outside_the_project(project):
    outside = project.folder / "t.yaml"
    outside.write_text("columns:\n  - {name: id, type: long}\n")

    async def conversation(agent):
        for source in ({"target_schema_yaml": str(outside)}, {"contracts": str(project.folder)}):
            reply = await agent.call(
                "schema_revision", message="t", autogenerate=True, target_table="t", **source
            )
            assert reply["error"]["code"] == 2

    converse(project, conversation)

    assert list(project.root.glob("migrations/*")) == []
