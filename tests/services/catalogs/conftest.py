import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[3] / "tools"))
pytest.register_assert_rewrite("remote", "proxy")

from gravitino_server import running_gravitino  # noqa: E402
from harness import REBLE  # noqa: E402
from hive import VERSION, empty_metastore  # noqa: E402
from metastore import running_metastore  # noqa: E402
from nessie import Nessie, NessieProject  # noqa: E402
from nessie_server import running_nessie  # noqa: E402
from polaris import Polaris  # noqa: E402
from polaris_server import running_polaris  # noqa: E402
from proxy import Proxy  # noqa: E402
from remote import RemoteProject, empty_catalog, empty_rest_catalog, properties_of  # noqa: E402
from servers import CLOSED, running  # noqa: E402
from unity import new_unity_catalog  # noqa: E402
from unity_catalog import running_unity  # noqa: E402

os.environ["GCE_METADATA_HOST"] = CLOSED
sys.path.append(str(REBLE.parents[1] / "python"))


@pytest.fixture(scope="session")
def servers():
    with running() as (ports, _):
        yield ports


@pytest.fixture(scope="session")
def metastore():
    # Over Derby, Hive 4 deadlocks when several writers ask for locks.
    with running_metastore(VERSION, on_postgres=VERSION.startswith("4")) as uri:
        yield uri


@pytest.fixture(scope="session")
def nessie(servers):
    with running_nessie(servers.s3) as url:
        yield Nessie(url)


@pytest.fixture(scope="session")
def polaris(servers):
    with running_polaris(Path(os.environ["REBLE_POLARIS"])) as url:
        yield Polaris(url, servers)


@pytest.fixture(scope="session")
def gravitino():
    with running_gravitino(Path(os.environ["REBLE_GRAVITINO"])) as uri:
        # With no login PyIceberg sends "Bearer None", which Gravitino refuses.
        login = {"type": "basic", "basic": {"username": "ana", "password": "hush-unused"}}
        yield {"type": "rest", "uri": uri, "auth": login}


@pytest.fixture(scope="session")
def unity(tmp_path_factory):
    with running_unity(tmp_path_factory.getbasetemp()) as url:
        yield url


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def backend():
    """Which catalog and store `project` uses. Parametrise it to choose others."""
    return "rest"


@pytest.fixture
def project(backend, request, tmp_path):
    """A configured project on an empty catalog."""
    server = request.getfixturevalue
    if backend == "hive":
        project = RemoteProject(tmp_path, empty_metastore(server("metastore"), tmp_path))
    elif backend == "nessie":
        server("nessie").empty()
        project = NessieProject(tmp_path, server("nessie"), server("servers").storage())
    elif backend == "polaris":
        project = RemoteProject(tmp_path, server("polaris").new_catalog())
    elif backend == "gravitino":
        project = RemoteProject(tmp_path, empty_rest_catalog(server("gravitino")))
    elif backend == "unity":
        project = RemoteProject(tmp_path, new_unity_catalog(server("unity"), tmp_path))
    else:
        empty_catalog(backend, server("servers"))
        project = RemoteProject(tmp_path, properties_of(backend, server("servers"), tmp_path))
    yield project.configure()
    project.close()


@pytest.fixture
def shop(project):
    """raw_orders -> orders -> totals, published. Orders 2 and 3 pass the filter."""
    project.open_shop()
    project.publish()
    return project


@pytest.fixture
def catalog_proxy(project, cleanup):
    """Stands between reble and a REST or Glue catalog. PyIceberg goes round it."""
    setting = "glue.endpoint" if project.properties["type"] == "glue" else "uri"
    proxy = cleanup.enter_context(Proxy(project.properties[setting]))
    project.set({setting: proxy.url})
    return proxy


@pytest.fixture
def storage_proxy(project, cleanup):
    """Stands between reble and MinIO. PyIceberg goes round it."""
    proxy = cleanup.enter_context(Proxy(project.properties["s3.endpoint"]))
    project.set({"s3.endpoint": proxy.url})
    return proxy


@pytest.fixture
def nessie_proxy(project, cleanup):
    """Stands between reble and Nessie. PyIceberg goes round it."""
    proxy = cleanup.enter_context(Proxy(project.nessie.url))
    project.set({"uri": f"{proxy.url}/iceberg"})
    return proxy
