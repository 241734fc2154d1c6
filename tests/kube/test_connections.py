"""Kept connections under faults, forks, timeouts and gevent."""

import ctypes
import os
import resource
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

from operator_app.common.tracebacks import TimedOut
from operator_app.core.errors import ApiError
from operator_app.kube.client import Client
from tests.kube.helpers import CONFIG_MAPS, config_map, until, whoami, write_kubeconfig
from tests.support.journal import Widget
from tests.support.proxy import FaultProxy

WRITES = {
    "POST": lambda client, at: client.create(*at, config_map("b"), manager="test"),
    "PATCH": lambda client, at: client.merge_patch(*at, "a", {"data": {"k": "v"}}, manager="test"),
    "PUT": lambda client, at: client.replace(*at, "a", config_map("a", k="v"), manager="test"),
    "DELETE": lambda client, at: client.delete(*at, "a"),
    "DELETE with no body": lambda client, at: client.request("DELETE", at[0].path(at[1], "a")),
}


@pytest.fixture
def proxy(sandbox):
    with FaultProxy(sandbox) as running:
        yield running


@pytest.fixture
def proxied(sandbox, proxy, tmp_path):
    return Client(str(sandbox.write_kubeconfig(tmp_path / "config", server=proxy.url)))


@pytest.mark.parametrize("write", WRITES)
def test_a_write_whose_answer_is_lost_is_not_sent_again(proxy, proxied, namespace, write):
    at = (CONFIG_MAPS, namespace)
    proxied.create(*at, config_map("a"), manager="test")  # The next request reuses its connection.
    with proxy.hold_response(lambda request: request is proxy.requests[1]) as swallowed:
        threading.Thread(target=lambda: (until(lambda: swallowed.hits), proxy.cut())).start()
        with pytest.raises(ApiError, match="closed before the answer") as lost:
            WRITES[write](proxied, at)
    assert lost.value.status == 0
    assert whoami(proxied) == "admin"
    assert [(request.method, request.status < 300) for request in proxy.requests[1:-1]] == [(write.split()[0], True)]


def test_a_connection_that_was_closed_while_idle_fails_no_write(proxy, proxied, namespace):
    for number in range(5):
        proxied.create(CONFIG_MAPS, namespace, config_map(f"c{number}"), manager="test")
        proxy.cut()
    assert len(proxy.requests) == 5


def test_a_timeout_at_any_point_of_a_request_reaches_the_run_and_spoils_no_other(kube, namespace):
    for name in "ab":
        kube.create(CONFIG_MAPS, namespace, config_map(name), manager="test")
    outcomes = []

    def run(started):
        try:
            while True:
                kube.get(CONFIG_MAPS, namespace, "a")
                started.set()
        except BaseException as error:
            outcomes.append(type(error))

    for turn in range(100):
        thread = threading.Thread(target=run, args=(started := threading.Event(),), daemon=True)
        thread.start()
        started.wait()
        thread.join(turn / 50_000)  # A different point of the request each time.
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident), ctypes.py_object(TimedOut))
        thread.join(10)
        assert kube.get(CONFIG_MAPS, namespace, "b")["metadata"]["name"] == "b"
    assert outcomes == [TimedOut] * 100


def test_a_process_with_more_files_than_select_takes_can_connect(sandbox):
    with ExitStack() as stack:
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        for _ in range(1024):
            stack.enter_context(open(os.devnull))
        assert whoami(Client(str(sandbox.kubeconfig))) == "admin"


FORKING = """
import gc, os, sys
from operator_app.kube.client import Client
from tests.kube.helpers import CONFIG_MAPS, config_map, whoami

client, namespace = Client(sys.argv[1]), sys.argv[2]
watch = client.watch(CONFIG_MAPS, namespace, "", client.list_all(CONFIG_MAPS, namespace)[1], 60)
if os.fork() == 0:
    assert whoami(client) == "admin"
    assert list(watch) == []
    watch.close()
    client.close()
    del client, watch
    gc.collect()
    sys.exit()  # Unlike os._exit, this frees every object.
assert os.wait()[1] == 0
client.create(CONFIG_MAPS, namespace, config_map("a"), manager="test")
assert next(iter(watch))[0]["object"]["metadata"]["name"] == "a"
"""


def test_a_forked_child_neither_uses_nor_ends_the_connections_of_its_parent(sandbox, relay, namespace, tmp_path):
    path = write_kubeconfig(tmp_path / "config", sandbox, cluster={"server": f"https://127.0.0.1:{relay.port}"})
    subprocess.run([sys.executable, "-c", FORKING, path, namespace], check=True, timeout=60)
    assert len(relay.greetings) == 3  # The parent's requests, its watch, and the child's request.


def test_a_slow_request_blocks_no_other_run_in_the_gevent_pool(rig):
    rig.define("""
        @Controller("plain", Widget, owns=[ConfigMap]).reconcile
        def reconcile(widget, ctx):
            ctx.apply(config_map(ctx.name))
    """)
    rig.start(pool="gevent")
    with rig.proxy.hold_response(lambda request: (request.resource, request.name) == ("configmaps", "slow")) as held:
        rig.widget("slow")
        until(lambda: held.hits, timeout=60)
        rig.widget("quick")
        rig.becomes_ready("quick")
        assert not rig.condition(Widget, "slow")  # Its request has neither been answered nor timed out.
    rig.becomes_ready("slow")
    assert held.hits == 1
