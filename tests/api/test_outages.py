"""The console when it is needed most: with no informer, no worker, no Redis or no database. On PostgreSQL."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from operator_app.sandbox import PostgresServer, RedisServer
from tests.support.console import OPERATOR
from tests.support.rig import until
from tests.support.web import Web


@pytest.fixture(scope="module")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    with PostgresServer(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="module")
def web(module_rig, redis_server, postgres):
    """With no other process."""
    module_rig.env |= {"REDIS_URL": redis_server.url, "DATABASE_URL": postgres.url}
    module_rig.define(OPERATOR)
    assert module_rig.manage("migrate").returncode == 0
    return Web(module_rig)


def test_before_any_process_has_started_the_answers_say_so(web):
    status = web.get("status/")

    assert status["health"] == "error"
    assert [problem.partition(",")[0] for problem in status["problems"]] == [
        "No informer is running",
        "No worker is running",
    ]
    controller = web.get("controllers/widgets/")
    assert (controller["ready"], controller["blocked_by"]) == (
        False,
        ["Widget.test.example.com", "ConfigMap", "prices"],
    )
    assert web.get("controllers/widgets/objects/") == {"results": [], "next": None}
    assert "no informer is running" in web.request("GET", web.object_path("widgets", "any")).json()["detail"]
    assert web.request("POST", "controllers/widgets/sources/ConfigMap/relist/").status_code == 409
    assert web.metrics()("operator_processes", role="worker") == 0


def test_without_redis_reads_say_why_and_decisions_are_kept_for_its_return(web, rig, redis_server):
    rig.widget("flagged", flag="beta")
    rig.widget("paused")
    redis_server.stop()

    for method, path in (
        ("GET", "controllers/widgets/objects/"),
        ("GET", web.object_path("widgets", "flagged")),
        ("POST", web.object_path("widgets", "flagged") + "reconcile/"),
        ("GET", "controllers/widgets/sources/ConfigMap/cache/"),
        ("GET", "controllers/widgets/sources/flags/cache/entry/?key=beta"),
        ("POST", "controllers/widgets/sources/ConfigMap/relist/"),
    ):
        response = web.request(method, path)
        assert (response.status_code, "is unreachable" in response.json()["detail"]) == (503, True), path
    assert web.get("status/")["problems"][0].startswith("No Redis")
    controller = web.get("controllers/widgets/")
    assert (controller["ready"], controller["counts"]) == (False, None)
    metric = web.metrics()
    assert (metric("operator_redis_up"), metric("operator_queue_runnable", controller="widgets")) == (0, None)
    assert web.request("GET", "/readyz", user=None).ok
    why = rig.manage("why", "widgets", f"{rig.namespace}/flagged")
    assert (why.returncode, why.stderr.count("\n"), "is unreachable" in why.stderr) == (1, 1, True)

    assert web.switch("widgets", "ConfigMap", False)["state"] == "disabled"
    web.act("widgets", "paused", "pause")
    web.push("flags", "beta", "pushed in the dark")
    redis_server.start()
    informer = rig.informer()
    until(lambda: "no worker of revision" in web.reaches("widgets", "flagged", "queued")["why"])
    rig.worker()
    rig.becomes_ready("flagged")
    assert {(note["name"], note["flag"]) for note in rig.notes()} == {("flagged", "pushed in the dark")}
    assert web.object("widgets", "paused")["state"] == "paused"
    assert "ConfigMap" in rig.overview().controllers["widgets"].off

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(web.push, ["flags"] * 40, map(str, range(40)), range(40)))
    until(lambda: web.get("controllers/widgets/sources/flags/")["objects"] == 41, "pushes sent together")

    informer.stop()
    until(lambda: "It cannot run now. Blocked: no informer is running" in web.object("widgets", "flagged")["why"])


def test_without_the_database_every_entry_point_says_so_and_recovers(web, rig, postgres):
    with web.browser() as known, web.browser() as stranger:
        web.log_in(known, "viewer")
        postgres.process.signal(signal.SIGQUIT)
        postgres.process.wait()

        answers = [
            *(web.request("GET", path) for path in ("status/", "/metrics", "/readyz")),
            web.request("POST", "inbound/flags/", {"key": "k", "value": 1}, user="pusher"),
            web.log_in(stranger, "viewer"),
            *(known.get(web.url + path) for path in ("/admin/operator_app/overview/", "/api/v1/status/")),
        ]
    assert [(one.status_code, "The database" in one.text) for one in answers] == [(503, True)] * 7
    assert web.request("GET", "/healthz").ok
    status = rig.manage("operatorstatus")
    assert status.returncode == 1
    assert status.stderr.endswith("start it or correct DATABASE_URL.\n") and status.stderr.count("\n") == 1

    postgres.restart()
    assert all(web.request("GET", "status/").ok for _ in range(8))
