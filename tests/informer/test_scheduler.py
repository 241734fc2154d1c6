"""One thread runs all of a source's tasks, and none of them holds up another."""

import threading
from contextlib import closing
from pathlib import Path

import pytest

from operator_app.informer.scheduler import MAX_CALLS, Scheduler
from operator_app.kube.stream import Stream
from tests.support import tenants
from tests.support.faults import in_parallel, is_synced
from tests.support.rig import until
from tests.support.tenants import Tenant


@pytest.fixture
def scheduler():
    with closing(Scheduler("test")) as made:
        yield made


def test_closing_it_ends_its_tasks_before_their_group(scheduler):
    seen = []

    def task():
        try:
            seen.append("started")
            yield 3600
        finally:
            seen.append(scheduler.group.closed)

    scheduler.start(kept := task())
    until(lambda: seen)
    scheduler.close()
    until(lambda: kept.gi_frame is None, "the task to end")
    assert seen == ["started", False]


def test_calls_that_hang_take_a_bounded_number_of_threads_and_delay_no_other_task(scheduler):
    release, started, ended = threading.Event(), [], []

    def hang():
        started.append(threading.current_thread())
        release.wait()

    def task(awaited):
        yield awaited
        ended.append(awaited)

    tasks = [task(hang) for _ in range(MAX_CALLS + 3)]
    for one in (*tasks, task(0.01)):
        scheduler.start(one)
    until(lambda: ended == [0.01] and len(started) == MAX_CALLS)
    assert [*map(scheduler.is_waiting_for_thread, tasks)] == [False] * MAX_CALLS + [True] * 3

    for one in (tasks[0], tasks[-1]):
        scheduler.stop(one)
    until(lambda: not scheduler.is_waiting_for_thread(tasks[-1]))
    release.set()
    until(lambda: ended.count(hang) == MAX_CALLS + 1)
    assert len(started) == MAX_CALLS + 2


def test_an_error_while_waiting_reaches_the_tasks_and_the_next_watch_works(scheduler, rig, monkeypatch):
    seen, resource = [], rig.resource("v1", "ConfigMap")
    version = rig.kube.list_page(resource, rig.namespace, None, limit=1).resource_version

    def task():
        for _ in range(2):
            with rig.kube.watch(resource, rig.namespace, None, version, 60, group=scheduler.group) as watch:
                try:
                    yield watch
                    seen.append(watch.opened)
                except OSError as error:
                    seen.append(str(error))
                    monkeypatch.undo()

    def fail(*_, **__):
        raise OSError("no file descriptor is left")

    monkeypatch.setattr(Stream, "start", fail)
    scheduler.start(task())
    until(lambda: seen == ["no file descriptor is left", True])


def test_a_namespace_costs_no_thread_and_no_connection(rig):
    rig.sandbox.write_kubeconfig(rig.directory / "kubeconfig", token=rig.sandbox.operator_token)
    informer, _ = tenants.start(rig)
    joined = in_parallel(lambda _: Tenant(rig), range(60))
    joined[-1].served()
    until(lambda: all(tenant.is_watched() for tenant in joined[-4:]) and is_synced(rig))

    def count(what):
        return len([*Path(f"/proc/{informer.pid}/{what}").iterdir()])

    until(lambda: count("task") < 20, "the lists' threads to end")
    assert count("fd") < 100, "There are 120 watches."
