"""A test that was written for the release's testing kit still passes."""

import pytest

from operator_app.testing import Cluster, NotSettled
from tests.e2e.release.comparing import breaks, recorded

WIDGET = {
    "apiVersion": "test.example.com/v1",
    "kind": "Widget",
    "metadata": {"name": "one", "labels": {"controller": "notes"}},
    "spec": {"children": ["plain"], "announce": "Hello."},
}


@pytest.fixture
def operator_environment(operator_environment):
    return {**operator_environment, "OPERATOR_LOG_FORMAT": "json"}


@pytest.mark.operator("sites.py", crds=["widgets.yaml"], env={"LOG_LEVEL": "INFO"}, rbac=True)
def test_the_marker_the_fixtures_and_what_they_return(cluster, operator_sandbox):
    assert isinstance(cluster, Cluster)
    assert cluster.kubeconfig == operator_sandbox.kubeconfig
    assert breaks(recorded("sandbox"), dir(operator_sandbox)) == []

    cluster.apply(WIDGET)
    activity = cluster.settle()
    assert "apply ConfigMap one-plain" in activity.writes
    assert (activity.runs, activity.writes) == (cluster.runs, cluster.writes)
    run = activity.runs[0]
    assert (run.controller, run.namespace, run.name) == ("notes", cluster.namespace, "one")
    assert (run.outcome, run.attempt, run.message, run.traceback) == ("returned", 1, "", "")
    assert f"apply ConfigMap {cluster.namespace}/one-plain" in run.writes
    assert '"message": "Hello."' in cluster.logs

    cluster.patch("Widget", "one", {"spec": {"stall": "Never."}})
    with pytest.raises(NotSettled, match="Never"):
        cluster.settle()
    assert cluster.runs[-1].outcome == "terminal"
