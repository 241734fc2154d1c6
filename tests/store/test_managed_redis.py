"""Redis as a managed service offers it: a user with few rights, no INFO in scripts, perhaps a proxy, perhaps Valkey."""

import re
import select
import socket
import threading
from contextlib import contextmanager

import pytest
import redis

from operator_app.conf import Settings
from operator_app.sandbox import RedisServer
from operator_app.store.connection import Store
from operator_app.store.errors import StoreError
from operator_app.store.membership import Member
from operator_app.store.scripts import LUA, script
from operator_app.store.server import Server
from operator_app.store.specs import Build
from tests.support.faults import MIRROR, mirrors, serves
from tests.support.journal import Widget
from tests.support.rig import ROOT, until
from tests.support.web import Web


def add_user(server, prefix, *changes):
    """Create the manual's user, and return its URL."""
    line = re.search(r"^ACL SETUSER .*", (ROOT / "docs/availability.md").read_text(), re.MULTILINE)[0]
    command = line.replace("PREFIX", prefix).replace("PASSWORD", "secret").split()
    with redis.Redis.from_url(server.url) as client:
        client.execute_command(*command, *changes)
    return f"redis://{command[2]}:secret@127.0.0.1:{server.port}/1"


def beat(member):
    member.beat_as_informer([])
    return member._store.last_epoch


def informer_of(url):
    return Member(Store(Settings(redis_url=url)), "informer", Build("build", "revision", {}))


def commands_of_scripts():
    texts = (script(file.stem).text for file in LUA.glob("*.lua"))
    calls = (call for text in texts for call in re.findall(r"redis\.p?call\(([^,)]*)", text))
    names = {name.lower() for call in calls for name in re.findall(r"'([A-Z]+)'", call)}
    return {"memory|usage" if name == "memory" else name for name in names}


@pytest.fixture
def server(tmp_path):
    with RedisServer(tmp_path / "redis") as started:
        yield started


@pytest.fixture
def client(server):
    with redis.Redis.from_url(server.url, decode_responses=True, protocol=2) as connected:
        yield connected


def test_no_script_calls_info_or_anything_else_that_is_dangerous(client):
    used, dangerous = commands_of_scripts(), set(client.acl_cat("dangerous"))
    assert "hset" in used and "info" in dangerous
    assert not used & dangerous
    # These are the manual's, so a script that the next test does not reach is allowed too.
    assert used <= {*client.acl_cat("read"), *client.acl_cat("write"), "time"}


@pytest.mark.parametrize("program", ["redis-server", "valkey-server"])
def test_the_manuals_acl_is_enough_to_run_decide_and_recover(rig, program):
    with RedisServer(rig.directory / "redis", program=program) as server:
        client = redis.Redis.from_url(server.url, decode_responses=True, protocol=2)
        rig.env["REDIS_URL"] = add_user(server, rig.namespace)
        rig.define(MIRROR)
        rig.informer()
        rig.worker()
        web = Web(rig)
        name = serves(rig)
        web.act("widgets", name, "pause")
        assert web.metrics()("operator_processes", role="worker") == 1

        before = rig.store.current_space().state_prefix
        rig.store.redis.delete(f"{rig.store.space.root}meta")
        until(lambda: not any(rig.store.redis.scan_iter(f"{before}*")), "the old epoch's keys to be deleted")
        web.reaches("widgets", name, "paused")
        rig.patch(Widget, name, {"spec": {"value": "resumed"}})
        web.act("widgets", name, "resume")
        mirrors(rig, name, value="resumed")
        rig.delete(Widget, name)
        until(lambda: not rig.record("widgets", name), "its record to go")

        refused = {entry["object"] for entry in client.acl_log()}
        assert {one for one in refused if not one.startswith("client")} == set()
        with pytest.raises(redis.exceptions.NoPermissionError):
            rig.store.redis.set("someone-else", 1)


@pytest.mark.parametrize("missing", ["-info", "-eval", "-time", "resetkeys"])
def test_a_missing_permission_is_reported(server, missing):
    with pytest.raises(StoreError, match=r"does not permit what the operator needs \(.*\); give its user the ACL"):
        beat(informer_of(add_user(server, "operator", missing)))


def test_keys_that_were_evicted_between_two_heartbeats_end_the_epoch(server, client):
    informer = informer_of(server.url)
    before = beat(informer)
    # Only this key can be evicted, so the epoch's own are all still there.
    client.set("volatile", 1, ex=3600)
    assert beat(informer) == before
    client.config_set("maxmemory-policy", "volatile-lru", "maxmemory", 1)
    until(lambda: not client.exists("volatile"), "the eviction")
    client.config_set("maxmemory-policy", "noeviction", "maxmemory", 0)
    after = beat(informer)
    assert after != before
    assert beat(informer) == after


@contextmanager
def proxy_to(upstream):
    """The URL of a proxy for one client. Each command goes to the socket that is then in `upstream`."""

    def relay():
        with listener.accept()[0] as downstream:
            while True:
                ready = select.select([downstream, upstream[0]], [], [], 0.01)[0]
                if downstream in ready:
                    if not (sent := downstream.recv(65536)):
                        return
                    upstream[0].sendall(sent)
                elif ready:
                    downstream.sendall(ready[0].recv(65536))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, daemon=True).start()
        yield f"redis://127.0.0.1:{listener.getsockname()[1]}"


def test_a_failover_behind_a_proxy_that_keeps_the_connection_ends_the_epoch(server, client, tmp_path):
    client.config_set("repl-diskless-sync-delay", 0)
    with (
        RedisServer(tmp_path / "replica", "--replicaof", "127.0.0.1", str(server.port)) as replica,
        redis.Redis.from_url(replica.url, decode_responses=True) as promoted,
        socket.create_connection(("127.0.0.1", server.port)) as first,
        socket.create_connection(("127.0.0.1", replica.port)) as second,
        proxy_to(upstream := [first]) as url,
    ):
        informer = informer_of(url)
        before = beat(informer)
        meta = f"{informer._store.space.root}meta"
        # The replica has every heartbeat, so nothing but its run_id gives the failover away.
        until(lambda: promoted.hgetall(meta) == client.hgetall(meta), "the replica to catch up")
        promoted.replicaof("NO", "ONE")
        upstream[0] = second
        after = beat(informer)
        assert after != before
        assert beat(informer) == after
        informer._store.redis.connection_pool.disconnect()


def test_a_server_that_hides_its_run_id_is_unfit(server):
    with redis.Redis.from_url(server.url, protocol=2) as raw:
        raw.set_response_callback("INFO", lambda text, **_: text)
        info = raw.info()
    assert Server.parse(info).unfitness() == ""
    assert "has no run_id" in Server.parse(re.sub(rb"run_id:\w+", b"", info)).unfitness()
