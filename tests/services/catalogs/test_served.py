"""A served branch over a REST catalog and MinIO."""

from engines import expect_the_branch_in_spark, spark_on
from harness import sorted_rows
from remote import SECRET
from serving import ON_THE_BRANCH, Server, change_of_every_kind


def test_each_engine_reads_the_branch_with_its_own_credentials(project, servers, spark_process):
    change_of_every_kind(project)
    storage = servers.storage()
    key, secret = storage["s3.access-key-id"], storage["s3.secret-access-key"]
    own = {"s3.access-key-id": key, "s3.secret-access-key": secret}

    with Server(project) as server:
        expect_the_branch_in_spark(spark_on(server, spark_process, own))
        duck = server.duckdb()
        duck.execute(
            f"create secret (type s3, key_id '{key}', secret '{secret}', url_style 'path',"
            f" use_ssl false, endpoint '{storage['s3.endpoint'].removeprefix('http://')}')"
        )
        for name, (columns, rows) in ON_THE_BRANCH.items():
            table = server.pyiceberg(**own).load_table(f"default.{name}").scan().to_arrow()
            assert (table.column_names, sorted_rows(table)) == (columns, rows)
            result = duck.sql(f'from branch."default".{name} order by all')
            assert (result.columns, result.fetchall()) == (columns, rows)


def test_the_server_gives_out_no_credential(project):
    change_of_every_kind(project)
    project.env |= {"AWS_SECRET_ACCESS_KEY": "hush-key", "AWS_SESSION_TOKEN": "hush-token"}

    with Server(project) as server:
        delegation = {"X-Iceberg-Access-Delegation": "vended-credentials"}
        said = [server.printed, server.post("rows", branch="local", table="orders").text]
        for path in ("config?warehouse=local", "local/namespaces/default/tables/orders"):
            said.append(server.http.get(f"{server.uri}/v1/{path}", headers=delegation).text)
        for source in ("duckdb_settings()", "duckdb_secrets()"):
            sql = f"select s::text from {source} s where exists (from orders)"
            said.append(server.post("compare", branch="local", sql=sql).text)

    assert '"c200"' in said[1] and "http_proxy_password" in said[4]
    assert SECRET.findall("".join(said)) == []
