import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from operator_app.core.errors import ApiError
from operator_app.kube import client as client_module
from operator_app.kube import stream
from operator_app.kube.client import Client
from operator_app.kube.manifests import install, load_manifests
from tests.kube.helpers import CONFIG_MAPS, WIDGETS, config_map, until, write_kubeconfig


@pytest.fixture
def version(kube, namespace):
    return kube.list_all(CONFIG_MAPS, namespace)[1]


def create(kube, namespace, name, **data):
    kube.create(CONFIG_MAPS, namespace, config_map(name, **data), manager="test")


def names(batch):
    return [event["object"]["metadata"]["name"] for event in batch if event["type"] != "BOOKMARK"]


def test_a_burst_comes_in_bounded_batches_and_the_stream_ends(kube, namespace, version, monkeypatch):
    monkeypatch.setattr(stream, "BATCH_EVENTS", 10)
    expected = [f"c{number}" for number in range(25)]
    with kube.watch(CONFIG_MAPS, namespace, "", version, 2) as watch:
        for name in expected:
            create(kube, namespace, name)
        batches = list(watch)
        assert not watch.closed
    assert [name for batch in batches for name in names(batch)] == expected
    assert max(map(len, batches)) == 10


def test_one_event_comes_at_once_whatever_its_size(kube, namespace, version):
    with kube.watch(CONFIG_MAPS, namespace, "", version, 300) as watch:
        for size in (1, 900_000):
            create(kube, namespace, f"c{size}", k="x" * size)
            event = next(event for batch in watch for event in batch if event["type"] == "ADDED")
            assert len(event["object"]["data"]["k"]) == size


def test_a_metadata_watch_carries_no_values(kube, namespace, version):
    create(kube, namespace, "a", k="v")
    with kube.watch(CONFIG_MAPS, namespace, "", version, 300, metadata_only=True) as watch:
        assert set(next(iter(watch))[0]["object"]) == {"apiVersion", "kind", "metadata"}


def test_an_expired_version_raises_410(kube):
    # The server remembers a new kind's history only from when it began to serve it.
    install(kube, load_manifests(WIDGETS.replace("install.example", "expired.example"))[:1], manager="test")
    widgets = kube.resource("expired.example.com/v1", "Widget")
    with kube.watch(widgets, None, "", "1", 5) as watch, pytest.raises(ApiError, match="too old") as gone:
        list(watch)
    assert gone.value.status == 410


def test_a_refusal_is_raised_on_opening(kube, version):
    with pytest.raises(ApiError) as refused:
        kube.watch(CONFIG_MAPS, None, "a b c", version, 5)
    assert refused.value.status == 400


def test_close_from_another_thread_ends_the_iteration(kube, namespace, version):
    with ThreadPoolExecutor(1) as threads, kube.watch(CONFIG_MAPS, namespace, "", version, 300) as watch:
        reader = threads.submit(list, watch)
        until(lambda: watch._group._lock.locked())
        watch.close()
        reader.result(timeout=5)
        assert watch.closed


def test_close_from_a_signal_handler_ends_the_iteration(kube, namespace, version):
    with ThreadPoolExecutor(1) as threads, kube.watch(CONFIG_MAPS, namespace, "", version, 300) as watch:

        def interrupt():
            until(watch._group._lock.locked)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

        before = signal.signal(signal.SIGUSR1, lambda *_: watch.close())
        try:
            threads.submit(interrupt)
            list(watch)
        finally:
            signal.signal(signal.SIGUSR1, before)
        assert watch.closed


def test_a_cut_or_silent_connection_raises(sandbox, kube, namespace, version, relay, tmp_path, monkeypatch):
    server = f"https://127.0.0.1:{relay.port}"
    client = Client(write_kubeconfig(tmp_path / "config", sandbox, cluster={"server": server}))
    create(kube, namespace, "a")
    with client.watch(CONFIG_MAPS, namespace, "", version, 300) as watch:
        assert names(next(iter(watch))) == ["a"]
        relay.cut()
        with pytest.raises(ApiError, match="closed") as cut:
            list(watch)
    assert cut.value.status == 0

    monkeypatch.setattr(client_module, "WATCH_GRACE", 0.1)
    with client.watch(CONFIG_MAPS, namespace, "", version, 1) as watch:
        relay.on_answer = "swallow"
        with pytest.raises(ApiError, match="timed out"):
            list(watch)
