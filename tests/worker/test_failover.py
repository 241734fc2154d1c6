"""G3: workers that are killed, frozen or stopped lose no work and never double it."""

import random
import signal

import pytest

from operator_app.sandbox import free_port
from tests.support.faults import (
    MIRROR,
    edit,
    in_parallel,
    is_idle,
    join,
    keys,
    mirrors,
    probe,
    probe_passes,
    serves,
)
from tests.support.journal import ConfigMap, Widget
from tests.support.rig import until


@pytest.fixture(scope="module")
def running(module_rig):
    module_rig.define(MIRROR)
    module_rig.informer()
    return module_rig


@pytest.fixture
def rig(running):
    """The informer lives on; each test brings its own workers."""
    yield running
    for worker in running.processes[1:]:
        worker.kill()


def test_the_runs_of_a_killed_and_a_frozen_worker_move_on_and_the_frozen_one_is_fenced_when_it_wakes(rig):
    workers = {worker.pid: worker for worker in (rig.worker(concurrency=1), rig.worker(concurrency=1))}
    for name in ("orphan", "frozen"):
        rig.widget(name, value="old", latch="thaw")
    killed, frozen = (workers[until(lambda name=name: rig.notes(name))[0]["pid"]] for name in ("orphan", "frozen"))
    killed.kill()
    frozen.signal(signal.SIGSTOP)
    edit(rig, "frozen", value="new", latch=None)
    rig.open("thaw")
    heir = rig.worker()

    mirrors(rig, "orphan", value="old")
    mirrors(rig, "frozen", value="new")
    assert [run["attempt"] for run in rig.notes("orphan")] == [1, 2]
    assert "died or stopped answering" in rig.reaches("widgets", "orphan", "ready")["history"][-1]["message"]
    rig.reaches("widgets", "frozen", "ready")
    since = len(rig.proxy.requests)
    frozen.signal(signal.SIGCONT)
    [late] = until(lambda: [end for end in rig.notes("frozen", "end") if end["pid"] == frozen.pid])
    assert late["error"] == "LeaseLost"

    heir.stop()
    join(rig, frozen)
    name = serves(rig)
    assert {request.name for request in rig.writes(since)} == {name}


@pytest.mark.parametrize("pool", ["threads", "prefork"])
def test_sigterm_lets_runs_finish_and_starts_no_more(rig, pool):
    port = free_port()
    worker = rig.worker(pool, 2, OPERATOR_PROBE_ADDRESS=str(port))
    rig.widget(pool, value=1, latch=pool)
    until(lambda: rig.notes(pool))
    probe_passes(port, "/readyz")
    worker.signal(signal.SIGTERM)
    until(lambda: not rig.is_member(worker))
    assert probe(port, "/readyz") == (503, "It is shutting down.")
    assert probe(port, "/healthz") == (200, "ok")
    rig.widget(f"after-{pool}")
    rig.reaches("widgets", f"after-{pool}", "queued")
    rig.open(pool)
    assert worker.wait(60) == 0
    assert [entry["outcome"] for entry in rig.record("widgets", pool)["history"]] == ["returned"]
    assert rig.get(ConfigMap, pool)
    assert not rig.notes(f"after-{pool}")


def test_through_term_and_kill_again_and_again_500_edits_converge_and_leave_no_mark(rig):
    names = [f"edited-{index}" for index in range(20)]
    in_parallel(lambda name: rig.widget(name, value=0), names)
    workers = [rig.worker("threads", 2), rig.worker("prefork", 2)]
    roll = random.Random(4354)
    for value in range(1, 26):
        victim = workers[value // 5 % 2]
        if value % 5 == 0:
            join(rig, victim)
        for name in roll.sample(names, len(names)):
            edit(rig, name, value=value)
        if value % 5 == 0:
            victim.stop(timeout=roll.uniform(0, 0.02))
            victim.start()
    for name in names:
        mirrors(rig, name, value=25)
    until(lambda: is_idle(rig))
    assert [keys(rig, part) for part in ("leases", "queue:", "pending:")] == [[], [], []]
    for widget in rig.list(Widget):
        rig.delete(Widget, widget["metadata"]["name"])
    until(lambda: not any(keys(rig, part) for part in ("records:", "by_state:", "history:", "timers:", "reads:")))
