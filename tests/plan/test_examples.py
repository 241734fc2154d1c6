"""The examples and a new project can be planned, and keep their word that a plan has no effect outside `ctx`."""

import pytest

from operator_app import Kind
from operator_app.cli.scaffold import write_project
from operator_app.core import names
from operator_app.kube.manifests import load_manifests
from operator_app.sandbox import MySqlServer, Sandbox
from tests.external.mysql import Database, MySQLSchema, schema
from tests.plan.planning import plan
from tests.support.rig import ROOT


@pytest.fixture(scope="module")
def sandbox():
    """The examples' CRDs must not meet other tests."""
    with Sandbox(garbage_collector=False, mark_ready=False) as running:
        yield running


def install(rig, directory, project):
    rig.env |= {"OPERATOR_MODULES": "", "OPERATOR_NAMESPACES": ""}
    rig.install(*load_manifests(rig.manage("crds", "--no-verify", cwd=project).stdout))
    for pattern in ("*/crd.yaml", "*/sample.yaml"):
        rig.install(*(manifest for path in sorted(directory.glob(pattern)) for manifest in load_manifests(path)))


def test_the_examples(rig):
    install(rig, ROOT / "examples", ROOT)
    # Or the plan would depend on whether the sample's schedule falls due during the test.
    rig.patch(Kind("cron.example.com/v1", "CronJob"), "report", {"spec": {"suspend": True}})
    rig.create(schema("leaving", finalizers=[names.finalizer("mysql-schemas")]))
    rig.delete(MySQLSchema, "leaving")
    assert rig.manage("migrate").returncode == 0

    with MySqlServer(rig.directory / "mysql") as server:
        mysql = Database(server)
        found = plan(rig, MYSQL_URL=server.url)
        statements = [text for (text,) in mysql.sql("SELECT CONVERT(argument USING utf8mb4) FROM mysql.general_log")]

    assert found["skipped"] == []
    controllers = {one["controller"] for one in found["changes"]}
    assert controllers == {"databases", "fruit", "mysql-schemas", "replicator", "webpages", "workspaces"}
    assert {(one["controller"], one["outcome"]) for one in found["failures"]} == {
        ("databases", "waiting"),
        ("fruit", "fighting"),
        ("webpages", "waiting"),
        ("workspaces", "waiting"),
    }, found["failures"]
    assert any(one["name"] == "leaving" for one in found["changes"])
    assert any("information_schema" in text for text in statements)
    assert not [text for text in statements if text.startswith(("CREATE", "ALTER", "GRANT", "DROP"))]


def test_a_new_project(rig):
    project = rig.directory / "greeter"
    write_project(project)
    install(rig, project, project)

    done = rig.manage("plan", cwd=project)

    assert '+ data.message: "Hello, world!"' in done.stdout, done.stderr
    assert "Plan for 1 primary: 1 to create." in done.stdout
