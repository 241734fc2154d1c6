"""The `mysql_schema` example against a real MySQL."""

import pytest

from tests.external.mysql import MySQLSchema, login_in, schema
from tests.support.rig import ROOT

pytestmark = pytest.mark.operator("examples.mysql_schema.operators", rbac=True)

UPSTREAM = ROOT.parent / "shared/manifests/josdk/schema.yaml"


@pytest.fixture
def operator_environment(mysql):
    return {"MYSQL_URL": mysql.server.url, "OPERATOR_NAMESPACES": "schemas,rival"}


def made(cluster, manifest):
    """Apply it, and return the login in its Secret."""
    name = cluster.apply(manifest)["metadata"]["name"]
    cluster.settle()
    assert cluster.condition(MySQLSchema, name)["status"] == "True"
    return login_in(cluster.get("Secret", name))


@pytest.mark.skipif(not UPSTREAM.is_file(), reason=f"The upstream sample is not at {UPSTREAM}.")
def test_the_java_operator_sdks_sample_gets_a_schema_a_user_and_a_secret(cluster, mysql):
    login = made(cluster, UPSTREAM)
    assert mysql.accepts(login)
    assert mysql.schemas()[login["database"]] == "utf8mb3"  # MySQL's own name for utf8.
    assert mysql.creates(login["database"]) == ["DATABASE", "USER"]
    assert cluster.get(MySQLSchema, "mydb")["status"]["schemaName"] == login["database"]
    assert login["password"] not in cluster.logs


def test_an_edit_keeps_password_and_data_and_deletion_drops_schema_and_user(cluster, mysql):
    login = made(cluster, ROOT / "examples/mysql_schema/sample.yaml")
    name = login["database"]
    mysql.sql("CREATE TABLE kept (id INT)", **login)

    assert made(cluster, schema("orders", "latin1")) == login
    assert (mysql.schemas()[name], mysql.sql("SHOW TABLES", **login)) == ("latin1", (("kept",),))
    assert {row[0] for row in mysql.sql("SHOW DATABASES", **login)} == {
        name,
        "information_schema",
        "performance_schema",
    }

    cluster.delete(MySQLSchema, "orders")
    cluster.settle()
    assert name not in {*mysql.schemas(), *mysql.users()}
    assert [cluster.get(kind, "orders") for kind in (MySQLSchema, "Secret")] == [None, None]


def test_what_is_dropped_by_hand_comes_back(cluster, mysql):
    login = made(cluster, schema("orders"))
    mysql.sql(f"DROP DATABASE `{login['database']}`")
    cluster.until(lambda: mysql.accepts(login))  # By the clock alone: `settle` would poll.

    mysql.sql(f"DROP USER `{login['user']}`")
    cluster.settle()
    assert mysql.accepts(login)

    cluster.delete("Secret", "orders")
    cluster.settle()
    assert mysql.accepts(login_in(cluster.get("Secret", "orders"))) and not mysql.accepts(login)


def test_a_resource_never_adopts_or_drops_a_schema_that_it_did_not_make(cluster, mysql):
    mysql.sql("CREATE DATABASE legacy CHARACTER SET latin1")
    mysql.sql("CREATE USER legacy")
    cluster.apply([schema("legacy"), schema("mysql"), schema("legacy", namespace="rival")])
    cluster.settle()
    ours, rivals = (login_in(cluster.get("Secret", "legacy", where)) for where in (cluster.namespace, "rival"))
    assert not mysql.accepts(ours | {"database": "legacy"})
    assert not mysql.accepts(ours | {"database": rivals["database"]})

    # A status is only a report: whoever can write one must not be able to aim the cleanup.
    cluster.patch(MySQLSchema, "legacy", {"status": {"schemaName": "legacy", "userName": "legacy"}})
    cluster.delete(MySQLSchema, "legacy")
    cluster.delete(MySQLSchema, "mysql")
    cluster.settle()
    assert (mysql.schemas()["legacy"], "mysql" in mysql.schemas(), "legacy" in mysql.users()) == ("latin1", True, True)
    assert mysql.accepts(rivals) and ours["database"] not in mysql.schemas()


def test_names_and_encodings_stay_text(cluster, mysql):
    mysql.sql("CREATE DATABASE bystander")
    encodings = ["utf8; DROP DATABASE bystander", "utf8' COLLATE 'utf8_bin", "utf8mb4 COLLATE utf8mb4_bin", "`%s\\"]
    cluster.apply([schema(f"odd-{number}", encoding) for number, encoding in enumerate(encodings)])
    names = ["select", "1e3", "a.b-c", "x" * 253]
    cluster.apply([schema(name) for name in names])
    cluster.settle(allow_errors=True)

    for number in range(len(encodings)):
        assert "MySQL has no encoding" in cluster.condition(MySQLSchema, f"odd-{number}", "Stalled")["message"]
    assert not [name for name in mysql.schemas() if name.startswith("odd-")]
    assert "bystander" in mysql.schemas()
    assert all(mysql.accepts(login_in(cluster.get("Secret", name))) for name in names)
