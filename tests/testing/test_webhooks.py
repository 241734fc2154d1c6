"""The `cluster` fixture, and `operator-app run`, start the webhooks unasked."""

import json

import pytest

from operator_app import ApiError
from tests.support.journal import config_map
from tests.support.rig import ROOT
from tests.support.shipping import Development, environment

LOCKED = config_map("kept", labels={"locked": ""})


@pytest.mark.operator("tests.testing.guard_operator", rbac=True)
def test_an_operator_with_no_controller_guards_under_its_least_role(cluster):
    cluster.apply(LOCKED)
    cluster.settle()
    with pytest.raises(ApiError, match="it is locked"):
        cluster.delete("ConfigMap", "kept")


@pytest.mark.operator("tests.testing.guard_operator", in_process=True)
def test_monkeypatch_reaches_a_hook_and_the_last_tests_object_is_gone_in_spite_of_it(cluster, monkeypatch):
    assert cluster.list("ConfigMap", "locked", all_namespaces=True) == []
    monkeypatch.setattr("tests.testing.guard_operator.reason", lambda: "patched")
    cluster.apply(LOCKED)
    with pytest.raises(ApiError, match="patched"):
        cluster.delete("ConfigMap", "kept")


def test_operator_app_run_serves_them_in_a_sandbox(installed, tmp_path):
    command = [installed / "operator-app", "run", ROOT / "tests/testing/guard_operator.py", "--sandbox"]
    with Development(command, tmp_path / "log", env=environment(), cwd=tmp_path) as run:
        assert "Serving the webhooks locks." in run.output()
        script = "kubectl create namespace shop; kubectl -n shop apply -f -; ! kubectl -n shop delete cm kept 2>&1"
        assert "it is locked" in run.shell(script, stdin=json.dumps(LOCKED))
