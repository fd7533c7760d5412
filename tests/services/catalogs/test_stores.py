"""S3 on MinIO, and a mock of Google Cloud Storage in front of it."""

import json
import threading
from math import inf
from urllib.parse import unquote

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from mocks import CloudStorage, s3_error, unpadded_base64
from proxy import Fault, Proxy, json_response
from pyarrow.fs import FileSelector
from pyiceberg.io.pyarrow import PyArrowFileIO
from servers import ACCESS_KEY, BUCKET, SECRET_KEY
from tls import private_authority, private_pem

NO_KEYS = dict.fromkeys(["s3.access-key-id", "s3.secret-access-key"])


class EverythingOnS3(PyArrowFileIO):
    """Lets PyIceberg read gs:// paths straight from the MinIO behind the mock."""

    def _initialize_fs(self, scheme, netloc=None):
        return super()._initialize_fs("s3", netloc)


@pytest.fixture
def backend():
    return "sqlite-s3"


@pytest.fixture
def gcs(project, storage_proxy):
    project.reader_properties["py-io-impl"] = f"{__name__}.{EverythingOnS3.__name__}"
    warehouse = project.properties["warehouse"].replace("s3://", "gs://")
    no_s3 = dict.fromkeys(key for key in project.properties if key.startswith("s3."))
    project.set(no_s3 | {"warehouse": warehouse, "gcs.service.host": storage_proxy.url})
    storage_proxy.layers = [CloudStorage()]
    return storage_proxy


def data_files(project, table: str) -> list[str]:
    return [task.file.file_path for task in project.table(table).scan().plan_files()]


@pytest.mark.parametrize("scheme", ["s3a", "s3n"])
def test_hadoop_schemes_are_read_and_kept(project, scheme):
    warehouse = {"warehouse": project.properties["warehouse"].replace("s3:", f"{scheme}:")}
    project.reader_properties |= warehouse
    project.set(warehouse)
    project.open_shop()

    project.publish()

    assert project.values("totals") == [50]
    for table in ("raw_orders", "totals"):
        assert data_files(project, table)[0].startswith(f"{scheme}://{BUCKET}/")


def test_keys_and_endpoint_come_from_the_environment(project):
    project.env |= {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}
    project.env["AWS_ENDPOINT_URL"] = project.properties["s3.endpoint"]
    project.set(NO_KEYS | {"s3.endpoint": None, "s3.region": None})

    project.walk_the_loop()


def test_keys_come_from_an_assumed_role(project, storage_proxy):
    project.env["AWS_ENDPOINT_URL_STS"] = project.properties["s3.endpoint"]
    project.set({"s3.role-arn": "arn:aws:iam::123456789012:role/loader"})
    project.write("rows.csv", "id\n1\n")

    project.reble("load", "raw", "rows.csv")

    assert project.rows("raw") == [(1,)]
    assert "x-amz-security-token" in storage_proxy.requests[-1].headers


def test_keys_come_from_an_aws_profile(project):
    del project.env["AWS_ACCESS_KEY_ID"], project.env["AWS_SECRET_ACCESS_KEY"]
    project.env["AWS_PROFILE"] = "lake"
    (project.home / ".aws").mkdir()
    keys = f"aws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"
    (project.home / ".aws/credentials").write_text(f"[lake]\n{keys}")
    project.set(NO_KEYS)

    project.walk_the_loop()


def test_a_store_behind_tls_is_trusted_through_ssl_cert_file(project, cleanup, tmp_path):
    authority, context = private_authority(tmp_path)
    proxy = cleanup.enter_context(Proxy(project.properties["s3.endpoint"], tls=context))
    project.append("stock", id=[1])
    project.set({"s3.endpoint": proxy.url})

    assert proxy.address in project.reble("query", "from stock", code=2).error
    assert proxy.requests == []

    project.env["SSL_CERT_FILE"] = str(authority)
    project.walk_the_loop()


def test_a_file_of_many_megabytes_arrives_whole(project):
    project.model("noise", "select id, sha256(id::text) as text from range(600000) t(id)")

    project.publish()

    (task,) = project.table("noise").scan().plan_files()
    assert task.file.file_size_in_bytes == len(
        project.table("noise").io.new_input(task.file.file_path)
    )
    assert task.file.file_size_in_bytes > 16_000_000
    assert project.arrow("noise")["id"].sort().to_pylist() == list(range(600000))
    assert project.query("select count(*) from noise where text = sha256(id::text)") == [(600000,)]


def test_objects_that_a_model_reads_are_inputs(project):
    project.append("raw", id=[1])
    table = project.table("raw")

    def put(name: str, text: bytes) -> None:
        with table.io.new_output(f"{table.location()}/drop/{name}").create(overwrite=True) as file:
            file.write(text)

    put("a.csv", b"n\n1\n")
    project.model("dropped", f"from read_csv('{table.location()}/drop/*.csv')")
    project.publish()
    assert project.publish("--refresh").ran == set()

    put("a.csv", b"n\n10\n")
    put("b.csv", b"n\n2\n")
    project.publish("--refresh")
    assert project.values("dropped") == [2, 10]


def test_partitions_are_uploaded_side_by_side_and_all_before_the_commit(project, storage_proxy):
    together = threading.Barrier(8, timeout=30)

    def gathering(request, forward):
        if request.method == "PUT" and request.path.endswith(".parquet"):
            together.wait()
        return forward(request)

    project.model("parted", "select id, id % 8 as p from range(80) t(id)", partition_by="p")
    denied = Fault(
        lambda r: r.method == "PUT" and "part=5" in unquote(r.path), s3_error(403, "No"), inf
    )
    storage_proxy.layers = [denied]
    project.publish(code=2)
    written = {r.path for r in storage_proxy.requests if r.method == "PUT" and "/data/" in r.path}
    deleted = {r.path for r in storage_proxy.requests if r.method == "DELETE"}
    assert written and written <= deleted

    storage_proxy.layers = [gathering]
    project.publish()
    assert project.values("parted") == list(range(80))


def test_partitions_that_were_written_in_pieces_end_as_one_file_each(project):
    project.model("parted", "select id, id % 120 as p from range(1200000) t(id)", partition_by="p")

    project.publish()

    table = project.table("parted")
    store = table.io.fs_by_scheme("s3", BUCKET)
    found = store.get_file_info(
        FileSelector(table.location().removeprefix("s3://") + "/data", recursive=True)
    )
    kept = sorted(f"s3://{file.path}" for file in found if file.is_file)
    assert kept == sorted(data_files(project, "parted"))
    assert len(kept) == 120
    assert project.query("select count(distinct id) from parted") == [(1200000,)]


def test_connections_are_reused(project, storage_proxy):
    project.open_shop()

    project.publish()

    assert storage_proxy.connections <= len(storage_proxy.requests) / 2


def test_gcs_with_hmac_keys(project, gcs):
    project.set({"gcs.hmac-key-id": CloudStorage.HMAC.access_key, "gcs.hmac-secret": "hush-wrong"})
    error = project.reble("load", "raw", project.write("a.csv", "id\n1\n"), code=2).error
    assert gcs.address in error
    assert "gcs.hmac-secret" in error

    project.set({"gcs.hmac-secret": CloudStorage.HMAC.secret_key})
    project.walk_the_loop()
    assert data_files(project, "kept")[0].startswith(f"gs://{BUCKET}/")


def use_default_credentials(project, content: dict) -> None:
    file = project.home / "google.json"
    file.write_text(json.dumps(content))
    project.env["GOOGLE_APPLICATION_CREDENTIALS"] = str(file)


def test_gcs_with_a_service_account(project, gcs):
    key = rsa.generate_private_key(65537, 2048)
    email, token_uri = "etl@example.invalid", f"{gcs.url}/token"

    def grants(form: dict[str, str]) -> bool:
        signed, _, signature = form["assertion"].rpartition(".")
        scheme = (padding.PKCS1v15(), hashes.SHA256())
        key.public_key().verify(unpadded_base64(signature), signed.encode(), *scheme)
        header, claims = (json.loads(unpadded_base64(part)) for part in signed.split("."))
        assert (header["alg"], claims["iss"], claims["aud"]) == ("RS256", email, token_uri)
        assert 0 < claims["exp"] - claims["iat"] <= 3600
        assert "devstorage" in claims["scope"] or "cloud-platform" in claims["scope"]
        return form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"

    gcs.layers = [CloudStorage(grants)]
    account = {"type": "service_account", "client_email": email, "token_uri": token_uri}
    use_default_credentials(project, account | {"private_key": private_pem(key).decode()})

    project.walk_the_loop()


def test_gcs_with_an_authorized_user(project, gcs):
    user = {"client_id": "gcloud", "client_secret": "hush-client", "refresh_token": "hush-1//a+b"}
    gcs.layers = [CloudStorage(lambda form: form == user | {"grant_type": "refresh_token"})]
    file = user | {"type": "authorized_user", "token_uri": f"{gcs.url}/token"}

    use_default_credentials(project, file | {"refresh_token": "hush-revoked"})
    error = project.reble("load", "raw", project.write("a.csv", "id\n1\n"), code=2).error
    assert gcs.address in error
    assert "GOOGLE_APPLICATION_CREDENTIALS" in error

    use_default_credentials(project, file)
    project.walk_the_loop()


def federation(request, forward):
    """A CI service's identity token, Google's exchange of it, and impersonation."""
    bearer = request.headers.get("authorization")
    if request.path == "/identity":
        assert bearer == "Bearer hush-job"
        return json_response({"value": "hush-identity"})
    if request.path == "/exchange":
        form = request.form
        if form["grant_type"] != "refresh_token":
            assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:token-exchange"
            assert (form["subject_token"], form["audience"]) == ("hush-identity", "//pool")
        return json_response({"access_token": "hush-own", "expires_in": 3600})
    if request.path == "/etl:generateAccessToken":
        assert (bearer, len(request.json["scope"])) == ("Bearer hush-own", 1)
        return json_response({"accessToken": CloudStorage.TOKEN})
    return forward(request)


@pytest.mark.parametrize("source", ["url", "file", "user"])
def test_gcs_with_a_federated_or_impersonated_identity(project, gcs, source):
    gcs.layers.insert(0, federation)
    sources = {
        "file": {"file": str(project.write("identity", "hush-identity\n"))},
        "url": {
            "url": f"{gcs.url}/identity",
            "headers": {"Authorization": "Bearer hush-job"},
            "format": {"type": "json", "subject_token_field_name": "value"},
        },
    }
    if source == "user":
        user = dict.fromkeys(["client_id", "client_secret", "refresh_token"], "hush-user")
        user |= {"type": "authorized_user", "token_uri": f"{gcs.url}/exchange"}
        file = {"type": "impersonated_service_account", "source_credentials": user}
    else:
        file = {"type": "external_account", "credential_source": sources[source]}
        file |= {"audience": "//pool", "token_url": f"{gcs.url}/exchange"}
        file["subject_token_type"] = "urn:ietf:params:oauth:token-type:jwt"
    file["service_account_impersonation_url"] = f"{gcs.url}/etl:generateAccessToken"
    use_default_credentials(project, file)

    project.reble("load", "raw", project.write("a.csv", "id\n1\n"))

    assert project.values("raw") == [1]


def test_other_google_credentials_are_refused_by_name_and_a_token_stands_in(project, gcs):
    file = {"type": "external_account", "token_url": f"{gcs.url}/exchange"}
    use_default_credentials(project, file | {"credential_source": {"executable": {}}})
    rows = project.write("a.csv", "id\n1\n")

    error = project.reble("load", "raw", rows, code=2).error
    assert "external_account whose source" in error
    assert "gcs.oauth2.token" in error

    project.set({"gcs.oauth2.token": CloudStorage.TOKEN})
    project.reble("load", "raw", rows)
    assert project.values("raw") == [1]
