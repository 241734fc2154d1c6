"""`in_process=True` and `cluster.advance`."""

import shutil
import threading
import time

import pytest

from operator_app.testing import NotSettled
from tests.support.rig import ROOT, until
from tests.support.shipping import BIN, call

pytestmark = pytest.mark.operator("tests.testing.timed_operator", in_process=True, rbac="--read-only")

ALARM = {"apiVersion": "kit.example.com/v1", "kind": "Alarm", "metadata": {"name": "bell"}}
HOUR = 3600


@pytest.fixture
def calls(cluster, monkeypatch):
    made = []
    monkeypatch.setattr("tests.testing.timed_operator.call_outside", lambda why: made.append(why) or "mocked")
    return made


def test_monkeypatch_reaches_reconcile_and_cleanup(cluster, calls):
    cluster.apply(ALARM)
    assert cluster.settle().writes == [f"{verb} Alarm.kit.example.com bell" for verb in ("add finalizer", "status")]
    assert cluster.get("Alarm", "bell")["status"]["answer"] == "mocked"
    cluster.delete("Alarm", "bell")
    cluster.settle()
    assert (calls, cluster.get("Alarm", "bell")) == (["reconcile", "cleanup"], None)


def test_advance_fires_the_timers_that_are_due_and_moves_now(cluster, calls):
    cluster.apply(ALARM | {"spec": {"every": HOUR}})
    cluster.settle()
    first = cluster.get("Alarm", "bell")["status"]["at"]
    cluster.advance(HOUR / 2)
    assert cluster.settle().runs == []
    cluster.advance(HOUR / 2)
    assert len(cluster.settle().runs) == 1
    assert HOUR <= cluster.get("Alarm", "bell")["status"]["at"] - first < 1.5 * HOUR


def test_the_next_test_has_the_real_time_again(cluster, calls):
    cluster.apply(ALARM)
    cluster.settle()
    assert abs(cluster.get("Alarm", "bell")["status"]["at"] - time.time()) < HOUR / 2


def test_a_failure_carries_the_functions_frames(cluster, monkeypatch):
    cluster.apply(ALARM)
    with pytest.raises(NotSettled, match="reached the real system") as failure:
        cluster.settle()
    assert [entry.name for entry in failure.traceback][-2:] == ["reconcile", "call_outside"]
    monkeypatch.setattr("tests.testing.timed_operator.call_outside", str)


USERS_TESTS = f"""
import pytest
import alarms

pytestmark = pytest.mark.operator("alarms.py", in_process=True)
cleaned = []

def stop_here(why):
    if why == "reconcile":
        breakpoint()
    cleaned.append(why)

def test_a_breakpoint(cluster, monkeypatch):
    monkeypatch.setattr(alarms, "call_outside", stop_here)
    cluster.apply({ALARM})
    cluster.settle()

def test_the_patch_outlasted_the_cleanup():
    assert cleaned == ["reconcile", "cleanup"]

def test_a_failure(cluster, monkeypatch):
    monkeypatch.setattr(alarms, "call_outside", lambda why: why == "cleanup" or 1 / 0)
    cluster.apply({ALARM})
    cluster.settle()
"""


def test_pdb_reaches_the_function_of_an_operator_with_no_project(tmp_path):
    shutil.copy(ROOT / "tests/testing/timed_operator.py", tmp_path / "alarms.py")
    (tmp_path / "test_alarms.py").write_text(USERS_TESTS)
    typed = "p why.upper()\ncontinue\nup\np ctx.name.upper()\ncontinue\n"
    shown = call(BIN / "pytest", "--pdb", cwd=tmp_path, stdin=typed, check=False).stdout
    assert all(text in shown for text in ("'RECONCILE'", "'BELL'", "1 failed, 2 passed")), shown


def test_no_thread_of_the_operator_outlasts_its_test():
    names = ("informer", "crd-watch", "watch-", "_keep_", "dispatch")
    until(lambda: not [one.name for one in threading.enumerate() if one.name.startswith(names)], "the threads to end")
