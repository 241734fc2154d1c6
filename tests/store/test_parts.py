"""Caches that hold only a part of each object."""

from contextlib import closing

import pytest

from operator_app.store import progress
from operator_app.store.entries import pack
from tests.store.staging import Stage, lister
from tests.support.journal import ConfigMap
from tests.support.pods import running_pod

pytestmark = pytest.mark.usefixtures("long_leases")
LABELS = ("metadata.labels",)


def fill(stage, pods, only):
    stage.writer.begin_list()
    stage.writer.add_page([pack(pod, only) for pod in pods], "1")
    stage.writer.end_list("1")
    stage.writer.report("synced")


def test_ten_thousand_pods_cached_for_their_labels_take_at_most_a_fifth_of_the_memory(redis_url):
    def memory(only):
        with closing(Stage(redis_url, [])) as stage:
            fill(stage, map(running_pod, range(10_000)), only)
            client = stage.store.redis
            return sum(client.memory_usage(key, samples=0) for key in client.keys(f"{stage.store.space.root}*"))

    assert memory(LABELS) <= memory(()) / 5


def test_a_change_outside_the_part_wakes_nobody_and_keeps_the_version_current(redis_url):
    with closing(Stage(redis_url, ["one"])) as stage:
        pod, list_all = running_pod(1), lister({"one": ""})
        fill(stage, [pod], LABELS)
        assert stage.run_all(list_all) == ["one"]

        def versions():
            return [*progress.cached_versions(stage.store, ConfigMap.name).values()]

        pod["status"]["phase"], pod["metadata"]["resourceVersion"] = "Failed", "2000000"
        stage.writer.ingest([(pack(pod, LABELS), False)], "2000000")
        assert (stage.run_all(list_all), versions()) == ([], ["2000000"])

        pod["metadata"]["resourceVersion"] = "5"  # As after a restore of etcd.
        fill(stage, [pod], LABELS)
        assert (stage.run_all(list_all), versions()) == ([], ["5"])

        pod["metadata"] |= {"uid": "a namesake", "resourceVersion": "6"}
        stage.writer.ingest([(pack(pod, LABELS), False)], "6")
        assert stage.run_all(list_all) == ["one"]
