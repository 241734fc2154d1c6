"""Runs that kill or hang their process hold up no other object, and do not go unnoticed."""

from operator_app import Kind
from operator_app.sandbox import free_port
from operator_app.worker.runner import LINGER
from tests.support.faults import (
    MIRROR,
    gaps,
    is_synced,
    probe_fails,
    probe_passes,
    serves,
)
from tests.support.journal import Widget
from tests.support.rig import until

ACCOUNT = Kind("v1", "ServiceAccount")
HAZARDS = """
import ctypes, os, signal, threading
from celery import signals
from operator_app.worker import dispatcher

dispatcher.STALLED_AFTER = 4
hazards = Controller("hazards", Kind("v1", "ServiceAccount"), timeout=0.5)

@hazards.reconcile
def be_hazardous(account, ctx):
    note(ctx, "hazard")
    if ctx.name.startswith("killer"):
        os.kill(os.getpid(), signal.SIGKILL)
    if ctx.name.startswith("greedy"):
        ctypes.PyDLL(None).sleep(3600)  # Keeps the GIL.
    threading.Event().wait()

@signals.task_received.connect
def jam(**_):
    if is_open("jam"):
        wait_for("unjam")
"""


def hazard(rig, name):
    rig.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})


def test_objects_that_kill_or_hang_their_process_back_off_and_starve_nobody(rig):
    _, worker = rig.start(MIRROR + HAZARDS, pool="prefork", concurrency=2)
    for name in ("killer", "hanger", "greedy"):
        hazard(rig, name)
    until(lambda: rig.record("hazards", "killer").get("crashes", 0) >= 2, "two crashes")
    record = rig.record("hazards", "killer")
    assert record["not_before"] - record["ended_at"] >= 1000, "the second wait is 1 to 3 s"
    assert min(gaps([run["time"] for run in rig.notes("killer", "hazard")])) > 8
    assert rig.record("hazards", "greedy")["crashes"] >= 1
    until(lambda: "Timeout (0:00:12)" in worker.output(), "the watchdog to end the frozen process")
    hung = rig.notes("hanger", "hazard")
    assert len({run["pid"] for run in hung}) == len(hung) > 1, "each hung process is replaced"
    rig.delete(ACCOUNT, "greedy")
    serves(rig)
    assert worker.running


def test_a_threads_worker_goes_on_past_hung_runs_and_fails_its_probes_when_they_pile_up_or_celery_jams(rig):
    port = free_port()
    rig.start(MIRROR + HAZARDS, concurrency=2, OPERATOR_PROBE_ADDRESS=str(port))
    probe_passes(port, "/readyz")
    until(lambda: is_synced(rig))
    rig.open("jam")
    # A task that is still lingering may serve the first run. The second is due after it has gone.
    rig.widget("jam", requeue=LINGER + 1)
    probe_fails(port, "/healthz", "Celery has not consumed a message")
    # With the work gone and the messages lost, nothing but the probe itself calls for another one.
    rig.delete(Widget, "jam")
    until(lambda: not rig.record("widgets", "jam"))
    beat = rig.overview().now
    until(lambda: rig.overview().now > beat + 1500)
    rig.store.redis.delete(*rig.store.redis.keys(f"{rig.namespace}:celery:operator.*"))
    rig.open("unjam")
    probe_passes(port, "/healthz")

    for index in range(4):
        hazard(rig, f"hanger-{index}")
    probe_fails(port, "/healthz", "runs timed out and still hang")
    serves(rig)
    until(lambda: any("still hang" in one.problem for one in rig.overview().processes.values()))
