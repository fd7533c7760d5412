"""Iceberg views as inputs, on Apache Iceberg's REST server."""

import pytest
import requests
from harness import TIMEOUT_SECONDS
from mocks import with_bare_config
from views import view_schema, view_version


@pytest.fixture
def put_view(project):
    """Creates or replaces a view of the default namespace, through the server's own API."""
    views = f"{project.reader_properties['uri'].rstrip('/')}/v1/namespaces/default/views"
    made = set()

    def drop(name: str) -> None:
        requests.delete(f"{views}/{name}", timeout=TIMEOUT_SECONDS).raise_for_status()

    def put(name: str, columns: str, sql: str) -> None:
        version = view_version({"duckdb": sql}, "default")
        updates = [
            {"action": "add-view-version", "view-version": version},
            {"action": "set-current-view-version", "view-version-id": -1},
        ]
        creation = {"name": name, "schema": view_schema(columns), "view-version": version}
        url, body = (
            (f"{views}/{name}", {"updates": updates})
            if name in made
            else (views, creation | {"properties": {}})
        )
        response = requests.post(url, json=body, timeout=TIMEOUT_SECONDS)
        assert response.ok, response.text
        made.add(name)

    yield put
    for name in made:
        drop(name)


def test_a_model_reads_views_and_follows_a_replaced_one(shop, put_view):
    put_view("big", "n long", "select id from orders")
    put_view("counted", "n long", "select count(*) from big")
    shop.model("report", "select n from counted")
    shop.reble("run")
    assert shop.query("from report") == [(2,)]
    put_view("big", "n long", "select id from raw_orders")
    shop.reble("status", code=3)
    shop.reble("promote")
    assert shop.values("report") == [3]

    shop.model("big", "select 1 as n")
    assert "default.big is a view" in shop.reble("run", code=1).error


def test_views_are_asked_for_only_when_named_and_offered(project, catalog_proxy, put_view):
    def asked() -> bool:
        return any("/views" in request.path for request in catalog_proxy.requests)

    project.write("checks/none.sql", "select id from raw where id < 0")
    project.walk_the_loop()
    assert project.query("select count(*) from raw") == [(3,)]
    assert not asked()

    put_view("one", "n int", "select 1")
    catalog_proxy.layers = [with_bare_config]
    assert "there is no table default.one" in project.reble("query", "from one", code=1).error
    assert not asked()
    project.set({"view-endpoints-supported": "true"})
    assert project.query("from one") == [(1,)]
