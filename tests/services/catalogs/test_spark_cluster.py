"""The Spark engine over Iceberg's REST server and MinIO."""

import json

import pytest
import spark_servers
from harness import TIMEOUT_SECONDS
from on_spark import descendants, slow_rows, use_spark, wait_for
from remote import SECRET


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with spark_servers.standalone(tmp_path_factory.mktemp("cluster"), workers=2) as running:
        yield running


def walk_the_loop(shop, mode):
    shop.model(
        "orders",
        "select id, amount * 2 as amount, id % 2 = 0 as is_even from raw_orders where amount > 10",
        key="id",
        partition_by="bucket(2, id)",
        unique="id",
    )
    run = shop.reble("run", "--engine", "spark")
    assert run.data["engine"] == f"spark ({mode})"
    assert [check["status"] for check in run.data["checks"]] == ["passed"]
    assert shop.rows("orders", run["branch"]["data"]) == [(2, 40, True), (3, 60, False)]
    assert shop.rows("orders") == [(2, 20), (3, 30)]

    orders = shop.reble("diff", "orders").diffs["orders"]
    assert (orders["engine"], orders["changed"]) == ("spark", 2)
    assert orders["schema_delta"]["added"] == ["is_even"]

    shop.append("raw_orders", id=[4], amount=[40])
    shop.reble("status", code=3)
    shop.reble("promote")
    assert shop.rows("orders") == [(2, 40, True), (3, 60, False), (4, 80, True)]
    assert shop.rows("totals") == [(180,)]
    table = shop.table("orders")
    assert table.current_snapshot().summary["reble.engine"] == "spark"
    assert [str(field.transform) for field in table.spec().fields] == ["bucket[2]"]
    assert table.scan(row_filter="id = 4").to_arrow()["amount"].to_pylist() == [80]


def test_the_loop_through_spark_connect(shop, spark_connect):
    url, log = spark_connect
    walk_the_loop(use_spark(shop, url), "connect")
    assert not SECRET.search(log.read_text())


def test_the_loop_on_a_standalone_cluster(shop, cluster):
    walk_the_loop(use_spark(shop, cluster.url), "standalone")
    logs = [*cluster.folder.glob("*.log"), *cluster.folder.glob("worker*/*/*/std*")]
    assert not [log for log in logs if SECRET.search(log.read_text())]


def test_a_worker_killed_during_a_run_costs_no_row(project, cluster):
    settings = {
        "spark.hadoop.fs.s3a.secret.key": "hush-setting",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
    }
    use_spark(project, cluster.url, "spark", **settings)
    project.model("slow", slow_rows(6, seconds=1), engine="spark")
    victim = cluster.workers[0]
    earlier = set(cluster.folder.glob(f"{victim.name}/*/*/stderr"))

    def is_at_its_second_task():
        logs = set(cluster.folder.glob(f"{victim.name}/*/*/stderr")) - earlier
        return any(log.read_text().count("Running task") > 1 for log in logs)

    with project.start("run", "--change-set", "main", "--json") as run:
        wait_for(lambda: run.poll() is not None or is_at_its_second_task())
        commands = [*descendants(run.pid).values(), *descendants(victim.child.pid).values()]
        spark_servers.kill(victim)
        output, _ = run.communicate(timeout=TIMEOUT_SECONDS)
    assert json.loads(output)["errors"] == []
    assert "Lost executor" in (project.root / ".reble/spark.log").read_text()
    assert project.values("slow") == list(range(6))
    assert sum("java" in command for command in commands) == 2
    assert not SECRET.search(" ".join(commands))
