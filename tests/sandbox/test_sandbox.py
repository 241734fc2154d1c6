"""The sandbox, and the fault proxies that other tests put in front of it."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pymysql
import pytest
import redis

from operator_app.core.errors import ApiError
from operator_app.kube.client import Client
from operator_app.sandbox import MySqlServer, PostgresServer, Process, Sandbox, SandboxError, find
from operator_app.sandbox.cache import cached
from tests.support.proxy import FaultProxy, TcpProxy
from tests.support.sentinel import SentinelCluster

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(scope="module")
def cluster():
    with Sandbox(audit=True) as sandbox:
        yield sandbox


@pytest.fixture
def admin(cluster):
    return Client(kubeconfig=str(cluster.kubeconfig))


@pytest.fixture
def faults(cluster):
    with FaultProxy(cluster) as proxy:
        yield proxy


@pytest.fixture
def proxied(cluster, faults, tmp_path):
    return Client(kubeconfig=str(cluster.write_kubeconfig(tmp_path / "proxied", server=faults.url)))


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def post(client, path, body):
    answer = client.request("POST", path, body=json.dumps(body).encode(), content_type="application/json")
    return json.loads(answer)


def get(client, path):
    try:
        return json.loads(client.request("GET", path))
    except ApiError as error:
        if error.status != 404:
            raise
        return None


def deployment(name, **metadata):
    labels = {"app": name}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": "web"}]}}
    spec = {"replicas": 2, "selector": {"matchLabels": labels}, "template": pod}
    return {"metadata": {"name": name, **metadata}, "spec": spec}


def ready_replicas(client, name):
    return get(client, f"{DEPLOYMENTS}/{name}")["status"].get("readyReplicas")


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def listens_on_loopback_only(process):
    sockets = {os.path.basename(os.path.realpath(link)) for link in Path(f"/proc/{process.pid}/fd").iterdir()}
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()]
    listening = [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    return all(address.startswith("0100007F:") for address in listening)


def test_kubectl_and_redis_work_from_its_environment(cluster):
    environment = cluster.environment()
    command = [cluster.kubectl, "get", "namespaces", f"--cache-dir={cluster.directory / 'kubectl'}"]
    assert b"default" in subprocess.check_output(command, env=environment)
    assert redis.Redis.from_url(environment["REDIS_URL"]).ping()
    assert cluster.kubeconfig.stat().st_mode & 0o777 == 0o600


@linux_only
def test_everything_listens_on_loopback_only(cluster):
    for process in (cluster.etcd, cluster.api_server, cluster.controller_manager, cluster.redis):
        assert listens_on_loopback_only(process), process


def test_other_users_are_authenticated_authorised_and_audited(cluster, admin, tmp_path):
    accounts = "/api/v1/namespaces/default/serviceaccounts"
    post(admin, accounts, {"metadata": {"name": "robot"}})
    token = post(admin, f"{accounts}/robot/token", {"spec": {}})["status"]["token"]
    for credential in ({"token": token}, {"certificate": cluster.issue_certificate("jane")}):
        with pytest.raises(ApiError) as refusal:
            get(Client(kubeconfig=str(cluster.write_kubeconfig(tmp_path / "user", **credential))), CONFIG_MAPS)
        assert refusal.value.status == 403
    operator = cluster.write_kubeconfig(tmp_path / "operator", token=cluster.operator_token)
    assert get(Client(kubeconfig=str(operator)), CONFIG_MAPS)

    until(lambda: cluster.audit_log.read_text().count("\n") >= 3)
    users = sorted(json.loads(line)["user"]["username"] for line in cluster.audit_log.read_text().splitlines())
    assert users == ["jane", "operator", "system:serviceaccount:default:robot"]


def test_deployments_are_marked_ready_unless_annotated(admin):
    post(admin, DEPLOYMENTS, deployment("held", annotations={"sandbox.operator-app.io/ready": "false"}))
    post(admin, DEPLOYMENTS, deployment("web"))
    until(lambda: ready_replicas(admin, "web") == 2)
    assert ready_replicas(admin, "held") is None


def test_children_are_garbage_collected(admin):
    uid = post(admin, CONFIG_MAPS, {"metadata": {"name": "owner"}})["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}
    post(admin, CONFIG_MAPS, {"metadata": {"name": "child", "ownerReferences": [owner]}})
    admin.request("DELETE", f"{CONFIG_MAPS}/owner")
    until(lambda: get(admin, f"{CONFIG_MAPS}/child") is None)


def test_restoring_etcd_takes_objects_and_versions_back(cluster, admin):
    post(admin, CONFIG_MAPS, {"metadata": {"name": "before"}})
    snapshot = cluster.snapshot_etcd()
    for number in range(50):
        lost = post(admin, CONFIG_MAPS, {"metadata": {"name": f"after-{number}"}})
    cluster.restore_etcd(snapshot)

    assert get(admin, f"{CONFIG_MAPS}/before")
    assert get(admin, f"{CONFIG_MAPS}/after-0") is None
    fresh = post(admin, DEPLOYMENTS, deployment("restored"))
    assert int(fresh["metadata"]["resourceVersion"]) < int(lost["metadata"]["resourceVersion"])
    until(lambda: ready_replicas(admin, "restored") == 2)


def test_redis_restarts_from_its_last_save(cluster):
    with redis.Redis.from_url(cluster.redis_url) as client:
        client.set("age", "old")
        client.save()
        client.set("age", "new")
    cluster.restart_redis()
    assert redis.Redis.from_url(cluster.redis_url).get("age") == b"old"


@linux_only
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["orderly", "killed"])
def test_nothing_is_left_behind(ending, tmp_path):
    script = (
        "import signal\n"
        "from operator_app.sandbox import Sandbox\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "with Sandbox() as s:\n"
        "    pids = [p.pid for p in (s.etcd, s.api_server, s.controller_manager, s.redis)]\n"
        "    print('started', s.directory, *pids, flush=True)\n"
        "    signal.pause()\n"
    )
    root = Path(__file__).parents[2]
    with Process("parent", [sys.executable, "-c", script], cwd=root, log=tmp_path / "log") as parent:
        parent.wait_until(lambda: "started" in parent.output() and parent.output().endswith("\n"), "a start")
        directory, *pids = parent.output().partition("started")[2].split()
        assert all(map(alive, pids))
        parent.signal(ending)
        until(lambda: not any(map(alive, pids)) and not Path(directory).exists())


@linux_only
def test_a_process_outlives_its_thread_and_stops_with_its_children_even_when_frozen(tmp_path):
    process = Process("shell", ["sh", "-c", "sleep 600 & echo $!; wait"], log=tmp_path / "log")
    starter = threading.Thread(target=process.start)
    starter.start()
    starter.join()
    grandchild = int(process.wait_until(process.output, "a pid"))
    process.signal(signal.SIGSTOP)
    process.stop()
    assert process.returncode == -signal.SIGTERM
    until(lambda: not alive(grandchild))


def test_waiting_on_a_dead_process_shows_its_log(tmp_path):
    with (
        Process("shell", ["sh", "-c", "echo no such port; exit 3"], log=tmp_path / "log") as process,
        pytest.raises(SandboxError, match=r"(?s)exited with code 3.*no such port"),
    ):
        process.wait_until(lambda: False, "a start")


def test_a_program_that_is_too_old_or_missing_names_the_extra(tmp_path, monkeypatch):
    old = tmp_path / "redis-server"
    old.write_text("#!/bin/sh\necho Redis server v=6.2.6\n")
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("OPERATOR_SANDBOX_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)
    monkeypatch.setitem(sys.modules, "rattler", None)
    for name in ("redis-server", "etcd"):
        with pytest.raises(SandboxError, match=rf"No usable {name} .*\[sandbox\]"):
            find(name)


def test_an_interrupted_fetch_is_done_again_and_only_once(tmp_path, monkeypatch):
    monkeypatch.setenv("OPERATOR_SANDBOX_CACHE", str(tmp_path))

    def interrupted(directory):
        (directory / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("group", "1", interrupted)
    builds = []
    with ThreadPoolExecutor() as pool:
        (directory,) = set(pool.map(lambda _: cached("group", "1", builds.append), range(4)))
    assert builds == [directory]
    assert not (directory / "half").exists()


@linux_only
def test_mysql_serves(tmp_path):
    with MySqlServer(tmp_path) as server:
        login = {"host": "127.0.0.1", "port": server.port, "user": "root"}
        with pymysql.connect(**login, password=urlsplit(server.url).password) as connection:
            connection.cursor().execute("CREATE DATABASE shop")
        with pytest.raises(pymysql.OperationalError):
            pymysql.connect(**login)
        assert listens_on_loopback_only(server.process)


@linux_only
def test_postgres_serves(tmp_path):
    with PostgresServer(tmp_path) as server:
        server.restart()
        with psycopg.connect(server.url) as connection:
            connection.execute("SET TIME ZONE 'UTC'")
            assert connection.execute("SHOW listen_addresses").fetchone() == ("127.0.0.1",)
    assert not alive(server.process.pid)


def test_the_proxy_refuses_and_holds_requests(faults, proxied, admin):
    faults.refuse(lambda request: request.is_list, 429, retry_after=7, times=1)
    with pytest.raises(ApiError) as refusal:
        get(proxied, CONFIG_MAPS)
    assert (refusal.value.status, refusal.value.retry_after) == (429, 7)
    assert get(proxied, CONFIG_MAPS)

    with ThreadPoolExecutor() as pool, faults.hold_response(lambda request: True) as response:
        with faults.hold(lambda request: True) as held:
            write = pool.submit(post, proxied, CONFIG_MAPS, {"metadata": {"name": "late"}})
            until(lambda: held.hits)
            assert get(admin, f"{CONFIG_MAPS}/late") is None
        until(lambda: response.hits)
        assert get(admin, f"{CONFIG_MAPS}/late")
        assert not write.done()
    assert write.result()
    assert [request.status for request in faults.requests] == [429, 200, 201]


def test_the_proxy_lags_expires_and_cuts_watches(faults, proxied, admin):
    resource = proxied.resource("v1", "ConfigMap")
    version = proxied.list_all(resource)[1]
    with proxied.watch(resource, "default", "", version, 60) as watch, faults.lag_watch(lambda _: True, 0.3):
        began = time.monotonic()
        post(admin, CONFIG_MAPS, {"metadata": {"name": "lagged"}})
        assert next(iter(watch))[0]["object"]["metadata"]["name"] == "lagged"
        assert time.monotonic() - began >= 0.3
    until(lambda: not faults.open_watches())

    faults.expire_watch(lambda _: True)
    event = json.loads(proxied.request("GET", CONFIG_MAPS, query={"watch": "true"}))
    assert (event["type"], event["object"]["code"]) == ("ERROR", 410)

    query = {"watch": "true", "resourceVersion": version, "timeoutSeconds": "1"}
    assert b"lagged" in proxied.request("GET", CONFIG_MAPS, query=query)
    with ThreadPoolExecutor() as pool, faults.hold_watch(lambda _: True) as held:
        cut = pool.submit(proxied.request, "GET", CONFIG_MAPS, query=query)
        until(lambda: held.hits)
        assert faults.cut_watches() == 1
        assert isinstance(cut.exception(), ApiError)


def test_a_frozen_tcp_proxy_times_calls_out(cluster):
    with TcpProxy(cluster.redis_port) as proxy:
        client = redis.Redis.from_url(f"redis://127.0.0.1:{proxy.port}", socket_timeout=1)
        assert client.ping()
        proxy.freeze()
        with pytest.raises(redis.TimeoutError):
            client.set("frozen", 1)
        proxy.cut()
        proxy.thaw()
        assert client.get("frozen") is None


def test_sentinels_promote_the_replica():
    with SentinelCluster() as sentinels:
        sentinels.kill_master()
        assert redis.Redis.from_url(sentinels.master.url).set("writable", 1)
