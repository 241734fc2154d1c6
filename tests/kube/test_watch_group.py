from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from operator_app.core.errors import ApiError
from operator_app.kube import client as client_module
from operator_app.kube import stream
from operator_app.kube.watch import WatchGroup
from tests.kube.helpers import CONFIG_MAPS, client_of, config_map, until
from tests.support.proxy import FaultProxy


@pytest.fixture
def group():
    with WatchGroup() as made:
        yield made


@pytest.fixture
def watch(kube, namespace):
    version = kube.list_all(CONFIG_MAPS, namespace)[1]

    def start(group, selector="", seconds=300, client=kube):
        return client.watch(CONFIG_MAPS, namespace, selector, version, seconds, group=group)

    return start


def create(kube, namespace, name, labels=None, **data):
    kube.create(CONFIG_MAPS, namespace, config_map(name, labels, **data), manager="test")


def names(batch):
    return [event["object"]["metadata"]["name"] for event in batch if event["type"] != "BOOKMARK"]


def test_three_threads_serve_1200_watches(kube, namespace, watch):
    seen = {}

    def serve(group):
        while ready := group.wait():
            for one in ready:
                seen.setdefault(one, []).extend(names(one.read()))

    with ThreadPoolExecutor(3) as threads, ExitStack() as stack:
        groups = [stack.enter_context(WatchGroup()) for _ in range(3)]
        serving = [threads.submit(serve, group) for group in groups]
        expected = {watch(groups[number % 3], f"n={number % 10}"): [f"c{number % 10}"] for number in range(1200)}
        until(lambda: len(seen) == 1200, timeout=120)
        for number in range(10):
            create(kube, namespace, f"c{number}", {"n": str(number)})
        until(lambda: seen == expected)
    assert [thread.result() for thread in serving] == [None] * 3
    assert all(one.closed for one in expected)


def test_a_watch_that_is_not_read_stops_receiving_and_loses_nothing(kube, namespace, group, watch, monkeypatch):
    monkeypatch.setattr(stream, "BATCH_BYTES", 100_000)
    unread, other = watch(group), watch(group)
    expected, seen = [f"c{number}" for number in range(30)], []
    for name in expected:
        create(kube, namespace, name, k="x" * 60_000)
        while name not in seen:
            group.wait()
            seen += names(other.read())
    assert unread not in group.wait(0)
    seen = names(unread.read())
    assert seen == expected[:2]
    while len(seen) < len(expected):
        if unread in group.wait():
            seen += names(unread.read())
    assert seen == expected


def test_each_watch_of_a_group_ends_by_itself(kube, namespace, group, watch):
    refused, brief, closed, lasting = watch(group, "a b c"), watch(group, seconds=1), watch(group), watch(group)
    errors = {}
    while not (refused.ended and brief.ended):
        for one in group.wait():
            try:
                one.read()
            except ApiError as error:
                errors[one] = error.status
    assert errors == {refused: 400}
    closed.close()
    create(kube, namespace, "a")
    while not (found := {one: batch for one in group.wait() if (batch := names(one.read()))}):
        pass
    assert found == {lasting: ["a"]}
    with pytest.raises(TypeError, match="shared group"):
        list(lasting)
    group.close()
    with pytest.raises(ValueError, match="closed"):
        watch(group)


def test_without_http_2_watches_that_start_together_all_open(sandbox, group, watch, tmp_path):
    with FaultProxy(sandbox) as proxy:
        client = client_of(sandbox, tmp_path, server=proxy.url)
        for started in (5, 10):
            watches = [watch(group, client=client) for _ in range(5)]
            while not all(one.opened for one in watches):
                for one in group.wait():
                    one.read()  # Raises if it has timed out.
            assert sum(request.is_watch for request in proxy.requests) == started


def test_watches_share_a_connection_and_leave_it_once_it_is_silent(sandbox, relay, group, watch, tmp_path, monkeypatch):
    client = client_of(sandbox, tmp_path, server=f"https://127.0.0.1:{relay.port}")
    monkeypatch.setattr(client_module, "WATCH_GRACE", 0.5)
    watches = [watch(group, seconds=seconds, client=client) for seconds in (300, 300, 2)]
    while not all(one.opened for one in watches):
        group.wait()
    assert len(relay.greetings) == 1
    relay.silence()
    assert set(group.wait()) == set(watches)
    for one in watches:
        with pytest.raises(ApiError, match="timed out"):
            one.read()
    again = watch(group, client=client)
    assert (group.wait(), again.opened) == ([again], True)
