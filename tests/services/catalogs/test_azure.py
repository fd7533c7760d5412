"""Azure Storage on Azurite, with mocks of Entra and of a catalog that hands out SAS tokens."""

import json
import re
import time
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from math import inf
from uuid import uuid4

import pytest
from azure.storage.blob import BlobServiceClient, generate_container_sas
from azurite_server import ACCOUNT, ACCOUNT_KEY, running_azurite
from mocks import rest_changes
from proxy import HANG_UP, Fault, Proxy, Response, json_response
from pyiceberg.io.pyarrow import PyArrowFileIO
from remote import RemoteProject, empty_catalog, properties_of
from servers import CLOSED, HOST, url
from tls import private_authority

ACCOUNT_HOST = f"{ACCOUNT}.dfs.core.windows.net"
SIGN_IN = Response(200, b"<html>Sign in</html>")
NOISE = "select id, sha256(id::text) as text from range(600000) t(id)"


class WithoutAccount(PyArrowFileIO):
    """PyArrow takes the account from the properties, and only the container from a location."""

    @staticmethod
    def parse_location(location, properties=None):
        return PyArrowFileIO.parse_location(re.sub(r"@[^/]+", "", location, count=1))


def azure_error(status: int, code: str) -> Response:
    xml = f"<Error><Code>{code}</Code><Message>Refused by the mock</Message></Error>"
    return Response(status, xml.encode(), {"content-type": "application/xml"})


def at(address: str, scheme: str = "http") -> dict[str, str]:
    return {"adls.blob-storage-authority": address, "adls.blob-storage-scheme": scheme}


def sas_token(container, permission: str = "racwdl") -> str:
    expiry = datetime.now(timezone.utc) + timedelta(hours=1)
    name = container.container_name
    return generate_container_sas(ACCOUNT, name, ACCOUNT_KEY, permission=permission, expiry=expiry)


@pytest.fixture(scope="module")
def azurite():
    with running_azurite() as port:
        yield port


@pytest.fixture
def container(azurite):
    login = {"account_name": ACCOUNT, "account_key": ACCOUNT_KEY}
    with BlobServiceClient(f"{url(azurite)}/{ACCOUNT}", login) as account:
        yield account.create_container(f"lake-{uuid4().hex}")


@pytest.fixture
def reader_properties(azurite):
    address = f"{HOST}:{azurite}"
    return at(address) | {
        "adls.dfs-storage-authority": address,
        "adls.dfs-storage-scheme": "http",
        "adls.account-name": ACCOUNT,
        "adls.account-key": ACCOUNT_KEY,
        "py-io-impl": f"{__name__}.{WithoutAccount.__name__}",
    }


@pytest.fixture
def store(azurite, cleanup):
    """Stands between reble and Azurite. PyIceberg goes round it."""
    return cleanup.enter_context(Proxy(url(azurite)))


@pytest.fixture
def project(container, reader_properties, store, tmp_path):
    catalog = {"type": "sql", "uri": f"sqlite:///{tmp_path}/lake/catalog.db"}
    catalog["warehouse"] = f"abfss://{container.container_name}@{ACCOUNT_HOST}/warehouse"
    login = {"adls.account-name": ACCOUNT, "adls.account-key": ACCOUNT_KEY}
    project = RemoteProject(tmp_path, catalog | login | at(store.address))
    project.reader_properties = catalog | reader_properties
    # Should a login be missing, the SDK asks neither Entra nor a machine's own identity.
    project.env |= {"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential"}
    project.env |= {"AZURE_AUTHORITY_HOST": f"https://{CLOSED}"}
    project.env |= {"AZURE_POD_IDENTITY_AUTHORITY_HOST": f"http://{CLOSED}"}
    yield project.configure()
    project.close()


def load_seven(project, **options):
    return project.reble("load", "raw", project.write("7.csv", "id\n7\n"), **options)


def data_files(container) -> set[str]:
    return {name for name in container.list_blob_names() if "/data/" in name}


@pytest.mark.parametrize(
    "start",
    [
        f"abfs://{{}}@{ACCOUNT_HOST}",
        f"abfss://{{}}@{ACCOUNT_HOST}",
        f"wasb://{{}}@{ACCOUNT}.blob.core.windows.net",
        f"wasbs://{{}}@{ACCOUNT}.blob.core.windows.net",
        "abfs://{}",
    ],
)
def test_each_scheme_is_read_and_kept(project, container, start):
    warehouse = {"warehouse": start.format(container.container_name) + "/a b+ü"}
    project.reader_properties |= warehouse
    project.set(warehouse)
    project.open_shop()

    project.publish()

    assert project.values("totals") == [50]
    (task,) = project.table("totals").scan().plan_files()
    assert task.file.file_path.startswith(warehouse["warehouse"])


def test_a_wrong_key_is_named_and_not_shown(project, store):
    wrong = "d3Jvbmcga2V5"
    project.set({"adls.account-key": wrong})

    error = load_seven(project, code=2).error

    assert "adls.account-key" in error and store.address in error and wrong not in error


def test_a_connection_string_from_the_properties_or_the_environment(project, store):
    text = f"AccountName={ACCOUNT};AccountKey={ACCOUNT_KEY};BlobEndpoint={store.url}/{ACCOUNT};"
    project.set({key: None for key in project.properties if key.startswith("adls.")})
    project.env["AZURE_STORAGE_CONNECTION_STRING"] = text
    project.walk_the_loop()

    del project.env["AZURE_STORAGE_CONNECTION_STRING"]
    project.set({"adls.connection-string": text})
    assert project.query("select count(*) from kept") == [(2,)]


def test_a_sas_token_gives_its_own_rights_and_is_not_shown(project, container):
    project.set({"adls.account-key": None, "adls.sas-token": "?" + sas_token(container)})
    project.walk_the_loop()

    project.set({"adls.sas-token": sas_token(container, "rl")})
    assert project.query("select count(*) from kept") == [(2,)]
    error = load_seven(project, code=2).error
    assert "cannot write" in error and "sig=" not in error


@pytest.mark.parametrize("source", ["properties", "environment", "token"])
def test_an_entra_identity(project, container, azurite, cleanup, tmp_path, source):
    def entra(request, forward):
        if request.path == "/north/oauth2/v2.0/token":
            assert request.form["scope"] == "https://storage.azure.com/.default"
            if (request.form["client_id"], request.form["client_secret"]) != ("etl", "hush-right"):
                return json_response({"error": "invalid_client"}, 401)
            return json_response({"access_token": "hush-right", "expires_in": 3600})
        if request.headers.pop("authorization") != "Bearer hush-right":
            return azure_error(403, "AuthenticationFailed")
        joint = "&" if request.query else "?"
        return forward(replace(request, target=request.target + joint + sas_token(container)))

    def log_in(secret: str) -> None:
        login = {"tenant-id": "north", "client-id": "etl", "client-secret": secret}
        if source == "environment":
            project.env |= {f"AZURE_{k.upper().replace('-', '_')}": v for k, v in login.items()}
        else:
            given = {"token": secret} if source == "token" else login
            project.set({f"adls.{key}": value for key, value in given.items()})

    authority, context = private_authority(tmp_path)
    proxy = cleanup.enter_context(Proxy(url(azurite), tls=context))
    proxy.layers = [entra]
    project.env |= {"SSL_CERT_FILE": str(authority), "AZURE_AUTHORITY_HOST": proxy.url}
    project.set({"adls.account-key": None} | at(proxy.address, "https"))

    log_in("hush-wrong")
    assert "Entra" in load_seven(project, code=2).error

    log_in("hush-right")
    project.walk_the_loop()


def test_vended_sas_tokens_are_used_and_renewed(
    servers, container, reader_properties, store, cleanup, tmp_path
):
    folder = f"abfss://{container.container_name}@{ACCOUNT_HOST}/data"
    issued = []

    def vending(request, forward):
        response = forward(request)
        if response.status != 200 or rest_changes(request) or "metadata" not in response.json:
            return response
        issued.append(f"{sas_token(container)}&serial={len(issued)}")
        config = {
            f"adls.sas-token.{ACCOUNT_HOST}": issued[-1],
            f"adls.sas-token-expires-at-ms.{ACCOUNT_HOST}": str(int(time.time() + 3600) * 1000),
            f"adls.connection-string.{ACCOUNT_HOST}": f"{store.url}/{ACCOUNT}",
        }
        credentials = [{"prefix": folder, "config": config}]
        return json_response(response.json | {"storage-credentials": credentials})

    empty_catalog("rest", servers)
    project = RemoteProject(tmp_path, properties_of("rest", servers, tmp_path))
    cleanup.callback(project.close)
    project.env["AZURE_TOKEN_CREDENTIALS"] = "EnvironmentCredential"
    project.reader_properties |= reader_properties
    catalog = cleanup.enter_context(Proxy(project.properties["uri"]))
    catalog.layers = [vending]
    project.set({"uri": catalog.url, "table-default.write.data.path": folder})
    project.walk_the_loop()
    assert list(container.list_blob_names())

    revoked = Fault(lambda _: True, azure_error(403, "AuthenticationFailed"))
    store.layers, store.requests = [revoked], []
    assert project.query("select sum(id)::int from kept") == [(5,)]
    assert store.requests[0].query["serial"] != store.requests[-1].query["serial"]


def test_credentials_go_to_no_host_that_a_table_names(project):
    project.set(dict.fromkeys(at("")) | {"warehouse": f"abfss://lake@{CLOSED}/warehouse"})

    assert "no host of Azure Storage" in load_seven(project, code=2).error

    project.set(at(".invalid") | {"warehouse": f"abfss://lake@{CLOSED}?.dfs.core.windows.net/w"})
    assert "no host of Azure Storage" in load_seven(project, code=2).error


def test_a_missing_container_is_named(project):
    project.set({"warehouse": f"abfss://absent@{ACCOUNT_HOST}/warehouse"})

    error = load_seven(project, code=2).error

    assert "absent" in error and "create the container" in error


def test_a_file_in_blocks_arrives_whole_though_answers_are_lost(project, store):
    faults = [
        Fault(lambda r, step=step: r.query.get("comp") == step, HANG_UP, applied=True)
        for step in ("block", "blocklist")
    ]
    store.layers = faults
    project.model("noise", NOISE)

    project.publish()

    assert [fault.count for fault in faults] == [1, 1]
    assert project.arrow("noise")["id"].sort().to_pylist() == list(range(600000))
    assert project.query("select count(*) from noise where text = sha256(id::text)") == [(600000,)]


@pytest.mark.parametrize(
    "answer",
    [azure_error(503, "ServerBusy"), azure_error(500, "OperationTimedOut"), HANG_UP, SIGN_IN],
    ids=["503", "500", "hang-up", "200-from-a-proxy"],
)
def test_a_failing_store_is_asked_again_for_each_kind_of_file(project, store, answer):
    def once(method: str, ending: str) -> Fault:
        return Fault(lambda r: r.method == method and r.path.endswith(ending), answer)

    faults = [once(m, ending) for m in ("GET", "PUT") for ending in (".json", ".avro", ".parquet")]
    store.layers = faults
    project.open_shop()

    project.publish()

    assert [fault.count for fault in faults] == [1] * 6
    assert project.values("totals") == [50]


@pytest.mark.parametrize("ending", [".parquet", ".avro", ".json"])
@pytest.mark.parametrize(
    "answer", [azure_error(403, "AuthorizationFailure"), SIGN_IN], ids=["denied", "false-success"]
)
def test_a_write_that_fails_commits_nothing(project, container, store, ending, answer):
    project.append("raw", id=[1])
    before = data_files(container)
    store.layers = [Fault(lambda r: r.method == "PUT" and r.path.endswith(ending), answer, inf)]

    assert "cannot write" in load_seven(project, code=2).error

    assert (project.values("raw"), data_files(container)) == ([1], before)


def test_other_bytes_than_were_asked_for_are_not_read(project, store):
    def shifted(request, forward):
        response = forward(request)
        if response.status == 206:
            store.layers = []
            return Response(206, b"PAR1", response.headers | {"content-range": "bytes 0-3/400"})
        return response

    project.append("raw", id=[1])
    store.layers = [shifted]

    assert project.query("from raw") == [(1,)]
    assert store.layers == []


def test_upkeep_goes_through_every_page_and_spares_folders(project, container, store):
    def in_pages_of_two(request, forward):
        if request.query.get("comp") == "list":
            request = replace(request, target=request.target + "&maxresults=2")
        return forward(request)

    project.set({"adls.account-key": None, "adls.sas-token": sas_token(container)})
    for number in range(3):
        project.append("raw", id=[number])
    folder = project.table("raw").location().split("/", 3)[3] + "/data"
    container.upload_blob(f"{folder}/stray.parquet", b"x")
    container.upload_blob(f"{folder}/folder.parquet", b"", metadata={"hdi_isfolder": "true"})
    sweep = ["maintain", "orphans", "raw", "--older-than", "0s", "--delete"]

    store.layers = [Fault(lambda r: r.query.get("comp") == "list", SIGN_IN, inf)]
    assert "not an object store's" in project.reble(*sweep, code=2).error

    store.layers = [in_pages_of_two]
    before = data_files(container)
    project.reble(*sweep)
    assert before - data_files(container) == {f"{folder}/stray.parquet"}

    project.reble("maintain", "compact", "raw")
    assert len(project.table("raw").scan().plan_files()) == 1
    assert project.values("raw") == [0, 1, 2]


def test_blobs_that_a_model_reads_are_inputs(project, container):
    container.upload_blob("drop/2026/a.json", json.dumps({"n": 1}))
    files = f"abfss://{container.container_name}@{ACCOUNT_HOST}/drop/**/*.json"
    project.model("dropped", f"from read_json('{files}')")
    project.publish()
    assert project.publish("--refresh").ran == set()

    container.upload_blob("drop/b.json", json.dumps({"n": 2}))
    project.publish("--refresh")
    assert project.values("dropped") == [1, 2]
