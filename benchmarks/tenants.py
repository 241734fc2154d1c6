"""Many namespaces, and sources that cache only some fields. All have default settings."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import psutil

from benchmarks.measures import Samples, wait_until
from benchmarks.rigs import fresh_rig, watch_scripts
from operator_app import Kind
from operator_app.sandbox import Process
from tests.support.driver import catch_up_with
from tests.support.faults import in_parallel, is_idle
from tests.support.journal import Widget
from tests.support.rig import Rig
from tests.support.scripted import manifest

MANY, EDITS, JOINS, READERS, HEARTBEATS = 500, 200, 10, 200, 5
Lease, Namespace = Kind("coordination.k8s.io/v1", "Lease"), Kind("v1", "Namespace")
FIVE_KINDS = """
others = [Secret, Kind("v1", "Service"), Kind("apps/v1", "Deployment")]
widgets = Controller("widgets", Widget, namespaces="tenant", owns=[ConfigMap, *others])

@widgets.reconcile
def reconcile(widget, ctx):
    ctx.apply(config_map(ctx.name, {"text": widget["spec"]["text"]}))
"""
LISTING_LEASES = """
import os

Lease = Kind("coordination.k8s.io/v1", "Lease", only=["metadata.labels"] if os.environ["ONLY"] else None)
widgets = Controller("widgets", Widget, uses=[Lease])

@widgets.reconcile
def reconcile(widget, ctx):
    note(ctx, leases=len(ctx.list(Lease)))
"""


def tenants(samples: Samples) -> None:
    for count in (1, MANY):
        _namespaces(samples, count)
    for only in ("", "only"):
        _heartbeats(samples, only)


def _ready(rig: Rig) -> int:
    live = rig.overview().controllers.get("widgets")
    return live.counts["ready"] if live else 0


def _namespaces(samples: Samples, count: int) -> None:
    """There are as many primaries either way."""
    with fresh_rig(proxied=False) as rig:
        rig.env["OPERATOR_NAMESPACES"] = ""
        in_parallel(lambda number: rig.create_namespace(f"t{number}", tenant=""), range(count))
        places = [(f"w{number}", f"t{number % count}") for number in range(MANY)]
        in_parallel(lambda place: rig.widget(place[0], {"namespace": place[1]}, text=""), places)
        slowest, started = watch_scripts(rig.store.redis), time.monotonic()
        informer, _ = rig.start(FIVE_KINDS)
        with _peaks(informer) as peaks:
            samples[f"tenants start {count}"].append(wait_until(lambda: _ready(rig) == MANY, 0.5) - started)
            wait_until(lambda: is_idle(rig), 0.5)
            time.sleep(5)
            samples[f"tenants edit {count}"].append(
                statistics.median(_edit(rig, *one) for one in places[:EDITS]) * 1000
            )
            samples[f"tenants join {count}"].append(max(_join(rig, f"late{number}") for number in range(JOINS)))
            time.sleep(125 if count > 1 else 0)  # Until every watch has been renewed.
        for name, value in peaks.items():
            samples[f"tenants {name} {count}"].append(value)
        samples[f"tenants slowest {count}"].append(slowest())
        samples[f"tenants connections {count}"].append(len(rig.store.redis.client_list()))


def _edit(rig: Rig, name: str, namespace: str) -> float:
    return _until_served(rig, name, namespace, partial(rig.patch, Widget, name, {"spec": {"text": "a"}}, namespace))


def _join(rig: Rig, namespace: str) -> float:
    rig.create_namespace(namespace)
    rig.widget("w", {"namespace": namespace}, text="")
    label = partial(rig.patch, Namespace, namespace, {"metadata": {"labels": {"tenant": ""}}})
    return _until_served(rig, "w", namespace, label)


def _until_served(rig: Rig, name: str, namespace: str, act: Callable[[], object]) -> float:
    """Seconds from the action until a watch sees a status for the primary's generation."""
    resource = rig.resource(Widget.api_version, Widget.kind)
    version = rig.kube.list_page(resource, namespace, None, limit=1, metadata_only=True).resource_version
    with rig.kube.watch(resource, namespace, None, version, 120, fields=f"metadata.name={name}") as watch:
        time.sleep(0.02)
        sent = time.monotonic()
        act()
        for obj in (event["object"] for events in watch for event in events if event["type"] != "BOOKMARK"):
            if obj.get("status", {}).get("observedGeneration") == obj["metadata"]["generation"]:
                return time.monotonic() - sent
    raise TimeoutError(f"{namespace}/{name} was not served.")


@contextmanager
def _peaks(informer: Process) -> Iterator[dict[str, float]]:
    """The most threads, and the largest resident size in MiB."""
    peaks, done, process = {"threads": 0.0, "memory": 0.0}, threading.Event(), psutil.Process(informer.pid)

    def sample() -> None:
        while not done.wait(0.05):
            peaks["threads"] = max(peaks["threads"], process.num_threads())
            peaks["memory"] = max(peaks["memory"], process.memory_info().rss / 2**20)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peaks
    finally:
        done.set()
        sampler.join()


def _heartbeats(samples: Samples, only: str) -> None:
    with fresh_rig(proxied=False) as rig:
        rig.env["ONLY"] = only
        rig.create(manifest(Lease, "leader", spec={"leaseTransitions": 0}))
        in_parallel(lambda number: rig.widget(f"w{number}"), range(READERS))
        rig.start(LISTING_LEASES)
        wait_until(lambda: _ready(rig) == READERS)
        before = len(rig.notes())
        for beat in range(1, HEARTBEATS + 1):
            catch_up_with(rig, "widgets", Lease, rig.patch(Lease, "leader", {"spec": {"leaseTransitions": beat}}))
            wait_until(lambda: is_idle(rig) and not rig.overview().sweeps)
        samples[f"heartbeat runs {only}".strip()].append(len(rig.notes()) - before)
