"""Which host gets which secret, and how vended credentials are renewed. The vending is a mock's."""

import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dialects import starts_table
from migrating import python_revision, sql_revision
from mocks import OAuth2, Vending, rest_error
from proxy import Before, Proxy, json_response
from servers import ACCESS_KEY, BUCKET, REGION
from test_rest import NO_STORAGE_SETTINGS


def import_file(project, location: str) -> None:
    rows = pa.table({"id": [1, 2]})
    table = project.create("raw", rows.schema)
    with table.io.new_output(location).create(overwrite=True) as file:
        pq.write_table(rows, file)
    table.add_files([location])


@pytest.mark.parametrize("keeps_staged_tables", [True, False], ids=["lakekeeper", "polaris"])
def test_credentials_for_a_staged_table_are_renewed_without_replacing_it(
    project, catalog_proxy, storage_proxy, keeps_staged_tables
):
    vending, staged = Vending(storage_proxy.url), []

    def serving(request, forward):
        if request.path.endswith("/raw/credentials"):
            if not keeps_staged_tables:
                return rest_error(404, "NoSuchTableException")
            credential = {"prefix": staged[0], "config": vending.issue(staged[0])}
            return json_response({"storage-credentials": [credential]})
        response = forward(request)
        if starts_table(request) and request.json["name"] == "raw":
            staged.append(response.json["metadata"]["location"])
        return response

    expiry = Before(lambda request: request.method == "PUT", lambda: vending.expire(False))
    catalog_proxy.layers, storage_proxy.layers = (
        [serving, vending.catalog],
        [expiry, vending.storage],
    )
    project.set(NO_STORAGE_SETTINGS)

    project.reble("load", "raw", project.write("a.csv", "id\n1\n"))

    assert expiry.happened and project.values("raw") == [1]
    assert staged == [project.table("raw").location()] * (1 if keeps_staged_tables else 2)


@pytest.mark.parametrize("field", ["storage-credentials", "config"])
def test_imported_files_are_read_at_the_tables_endpoint_with_its_credentials(
    project, catalog_proxy, storage_proxy, cleanup, field
):
    import_file(project, f"s3://{BUCKET}/landing/{field}.parquet")
    vending = Vending(storage_proxy.url)

    def for_the_bucket(request, forward):
        response = forward(request)
        if not request.path.endswith("/tables/raw"):
            return response
        store = {"s3.endpoint": storage_proxy.url, "s3.region": REGION}
        keys = vending.issue(f"s3://{BUCKET}")
        if field == "config":
            return json_response(response.json | {"config": store | keys})
        credential = {"prefix": f"s3://{BUCKET}", "config": keys}
        return json_response(response.json | {"config": store, field: [credential]})

    catalog_proxy.layers, storage_proxy.layers = [for_the_bucket], [vending.storage]
    default = cleanup.enter_context(Proxy(project.reader_properties["s3.endpoint"]))
    project.env["AWS_ENDPOINT_URL"] = default.url
    project.set(NO_STORAGE_SETTINGS)

    assert project.query("from raw order by id") == [(1,), (2,)]
    assert default.requests == []


def test_our_own_keys_reach_imported_files_that_vended_ones_do_not_at_our_own_store(
    project, catalog_proxy, storage_proxy
):
    import_file(project, f"s3://{BUCKET}/landing/own.parquet")
    vending = Vending(storage_proxy.url, "config")

    def also_own_keys(request, forward):
        is_own = ACCESS_KEY in request.headers["authorization"] and "/landing/" in request.path
        return forward(request) if is_own else vending.storage(request, forward)

    catalog_proxy.layers, storage_proxy.layers = [vending.catalog], [also_own_keys]

    assert project.query("from raw order by id") == [(1,), (2,)]


@pytest.mark.parametrize("is_separate", [True, False])
def test_the_catalogs_headers_go_to_no_other_oauth2_host(
    project, catalog_proxy, cleanup, is_separate
):
    oauth = OAuth2("/token", "catalog")
    issuer = cleanup.enter_context(Proxy(catalog_proxy.url)) if is_separate else catalog_proxy
    catalog_proxy.layers = issuer.layers = [oauth]
    project.set({"credential": ":".join(oauth.client), "oauth2-server-uri": f"{issuer.url}/token"})
    project.set({"header.X-Api-Key": "hush-gateway", "oauth2-header.X-Realm": "north"})

    project.reble("branch", "list")

    (asked,) = [request for request in issuer.requests if request.path == "/token"]
    assert ("x-api-key" in asked.headers, asked.headers["x-realm"]) == (not is_separate, "north")
    assert catalog_proxy.requests[-1].headers["x-api-key"] == "hush-gateway"
    assert "x-realm" not in catalog_proxy.requests[-1].headers


@pytest.mark.parametrize("client", ["policies", "pyiceberg"])
def test_the_other_clients_keep_them_from_that_host_too(project, catalog_proxy, cleanup, client):
    project.append("raw", id=[1])
    oauth = OAuth2("/token", "catalog")
    issuer = cleanup.enter_context(Proxy(catalog_proxy.url))
    catalog_proxy.layers = issuer.layers = [oauth]
    project.set({"credential": ":".join(oauth.client), "oauth2-server-uri": f"{issuer.url}/token"})
    project.set({"header.X-Api-Key": "hush-gateway", "oauth2-header.X-Realm": "north"})
    project.set({"scope": "catalog"})

    if client == "policies":  # The server has none, but a token is fetched first.
        project.reble("maintain", "policies", "raw", "--polaris-catalog", "lake", code=None)
    else:
        python_revision(project, "0001_look", "ctx.catalog.list_namespaces()")
        project.reble("schema", "migrate")

    asked = [request.headers for request in issuer.requests if request.path == "/token"]
    assert len(asked) > 1
    assert {("x-api-key" in headers, headers["x-realm"]) for headers in asked} == {(False, "north")}


def test_a_dropped_table_is_brought_back_with_vended_credentials_alone(
    project, catalog_proxy, storage_proxy
):
    project.append("scrap", id=[7])
    vending = Vending(storage_proxy.url)
    catalog_proxy.layers, storage_proxy.layers = [vending.catalog], [vending.storage]
    project.set(NO_STORAGE_SETTINGS)
    sql_revision(project, "0001_drop", "drop table scrap;")
    project.reble("schema", "migrate")

    project.reble("schema", "rollback", "--target", 0)

    assert project.values("scrap") == [7]


def test_a_catalog_that_pyiceberg_opens_passes_on_vended_credentials(
    project, catalog_proxy, storage_proxy
):
    vending = Vending(storage_proxy.url, "config")
    catalog_proxy.layers, storage_proxy.layers = [vending.catalog], [vending.storage]
    adapter = {"type": None, "py-catalog-impl": "pyiceberg.catalog.rest.RestCatalog"}
    project.set(NO_STORAGE_SETTINGS | adapter)
    project.env["REBLE_PYTHON"] = sys.executable

    project.walk_the_loop()
