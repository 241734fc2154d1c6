"""The `cluster` fixture itself, and typed specs in a running operator."""

import pytest

from operator_app.core.object_readiness import readiness_of
from operator_app.testing import NotSettled

pytestmark = pytest.mark.operator("chores_operator.py", rbac="--read-only")


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    return tmp_path_factory.mktemp("outside")


@pytest.fixture
def operator_environment(outside):
    return {"OUTSIDE": str(outside)}


def chore(name="sweep", **spec):
    return {"apiVersion": "kit.example.com/v1", "kind": "Chore", "metadata": {"name": name}, "spec": spec}


def test_settle_returns_the_runs_and_writes_since_it_was_last_called(cluster):
    cluster.apply(chore(copies=2))
    first = cluster.settle()
    status = "status Chore.kit.example.com sweep"
    children = ["apply ConfigMap sweep-0", "apply ConfigMap sweep-1"]
    assert first.writes == ["add finalizer Chore.kit.example.com sweep", *children, status]
    assert [(run.controller, run.name, run.outcome) for run in first.runs] == [("chores", "sweep", "returned")]

    assert cluster.settle().runs == []
    cluster.patch("Chore", "sweep", {"spec": {"does": "wait"}})
    second = cluster.settle()
    assert ([run.message for run in second.runs], second.writes) == (["it is not the time"], [status])
    assert (cluster.runs, cluster.writes) == (first.runs + second.runs, first.writes + second.writes)


def test_the_count_of_writes_is_the_api_servers(cluster, operator_sandbox):
    cluster.apply(chore(copies=15))  # More than a run's history keeps.
    cluster.settle()

    def audited():
        lines = operator_sandbox.audit_log.read_text().splitlines()
        return [line for line in lines if f"/{cluster.namespace}/" in line and '"verb":"get"' not in line]

    cluster.until(lambda: any("/status" in line for line in audited()))
    assert len(cluster.writes) == len(audited()) == 17


def test_apply_takes_dicts_text_and_files_as_people_save_them(cluster, tmp_path):
    text = "apiVersion: kit.example.com/v1\nkind: Chore\nmetadata:\n  name: {}\n"
    saved = tmp_path / "chores.yaml"
    saved.write_bytes(f"\ufeff---\n{text.format('a')}---\n---\n{text.format('b')}".replace("\n", "\r\n").encode())
    assert [obj["metadata"]["name"] for obj in cluster.apply(str(saved))] == ["a", "b"]
    assert cluster.apply(text.format("c"))["spec"]["copies"] == 1
    cluster.apply([chore("d"), chore("e")])
    assert sorted(run.name for run in cluster.settle().runs) == ["a", "b", "c", "d", "e"]


def test_a_kind_that_is_not_served_is_an_error_and_never_an_empty_list(cluster):
    with pytest.raises(LookupError, match="did you mean ConfigMap"):
        cluster.list("Configmap")
    with pytest.raises(LookupError, match="does not serve Unicorn; apply its CRD first"):
        cluster.get("Unicorn", "a")
    with pytest.raises(ValueError, match="no object to apply"):
        cluster.apply("# nothing\n")


def test_a_failed_run_fails_settle_with_the_reconcilers_own_traceback(cluster):
    cluster.apply(chore(copies=0))
    with pytest.raises(NotSettled, match="sweep of the controller chores failed: ZeroDivisionError") as failure:
        cluster.settle()
    frames = [line for line in str(failure.value).splitlines() if line.startswith("  File ")]
    assert [frame.rpartition(" in ")[2] for frame in frames] == ["reconcile", "share_per_copy"]
    assert "return 100 // copies" in str(failure.value)

    cluster.patch("Chore", "sweep", {"spec": {"copies": 1}})
    cluster.settle()
    assert cluster.condition("Chore", "sweep")["status"] == "True"


def test_an_operator_that_never_rests_fails_settle_with_what_it_keeps_doing(cluster):
    cluster.apply(chore(does="spin"))
    cluster.until(lambda: len(cluster.runs) > 2)
    with pytest.raises(NotSettled, match=r"did not settle within 0\.5 s") as failure:
        cluster.settle(timeout=0.5)
    assert f"{cluster.namespace}/sweep of the controller chores is " in str(failure.value)
    assert "runs. The last: returned; status Chore.kit.example.com" in str(failure.value)


def test_settle_waits_for_a_requeue_that_is_near(cluster):
    cluster.apply(chore(does="count to three"))
    assert len(cluster.settle().runs) == 3


def test_settle_polls_external_sources_and_says_when_one_fails(cluster, outside):
    cluster.apply(chore())
    cluster.settle()
    (outside / "note").write_text("fresh")
    cluster.settle()
    assert cluster.get("ConfigMap", "sweep-0")["data"]["note"] == "fresh"

    (outside / "note").write_bytes(b"\xff")
    with pytest.raises(NotSettled, match=r"^Fetching files failed: UnicodeDecodeError"):
        cluster.settle()
    (outside / "note").unlink()
    cluster.settle()
    assert cluster.get("ConfigMap", "sweep-0")["data"]["note"] == ""


def test_a_typed_spec_reaches_the_run_as_its_model(cluster):
    cluster.apply(chore(hooks=[{"url": "https://hooks.example.com/a"}]))
    cluster.settle()
    assert cluster.get("Chore", "sweep")["status"]["hosts"] == ["hooks.example.com"]


def test_an_invalid_spec_stalls_naming_the_field_and_prunes_nothing(cluster):
    cluster.apply(chore())
    cluster.settle()
    cluster.patch("Chore", "sweep", {"spec": {"hooks": [{"url": "https://example.com"}, {"url": "no scheme"}]}})
    assert [run.outcome for run in cluster.settle(allow_errors=True).runs] == ["terminal"]
    assert cluster.condition("Chore", "sweep", "Stalled")["message"].startswith("spec.hooks[1].url: ")
    assert cluster.get("ConfigMap", "sweep-0")

    cluster.patch("Chore", "sweep", {"spec": {"hooks": []}})
    cluster.settle()
    assert cluster.condition("Chore", "sweep", "Stalled") is None


def test_another_operators_child_is_taken_over_once_it_has_a_controller_reference(cluster):
    """As docs/migrating.md has it."""
    cluster.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "sweep-0"}, "data": {"old": "1"}})
    primary = cluster.apply(chore())
    cluster.settle(allow_errors=True)
    assert cluster.condition("Chore", "sweep")["reason"] == "NotOwned"

    owner = {"apiVersion": primary["apiVersion"], "kind": "Chore", "name": "sweep", "uid": primary["metadata"]["uid"]}
    cluster.patch("ConfigMap", "sweep-0", {"metadata": {"ownerReferences": [owner | {"controller": True}]}})
    cluster.settle()
    assert cluster.get("ConfigMap", "sweep-0")["data"] == {"old": "1", "share": "100", "note": ""}


def test_the_operator_has_only_the_printed_role(cluster):
    cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "doomed"}})
    cluster.settle()
    cluster.apply(chore(does="delete a secret"))
    with pytest.raises(NotSettled, match='cannot delete resource "secrets"'):
        cluster.settle()
    assert cluster.get("Secret", "doomed")


@pytest.mark.parametrize("turn", ["first", "second"])
def test_nothing_of_one_test_is_left_for_the_next(cluster, outside, turn):
    assert (cluster.runs, cluster.writes, [*outside.iterdir()]) == ([], [], [])
    assert "litter" not in cluster.logs
    assert cluster.list("Chore", all_namespaces=True) == []
    assert [cluster.get("ConfigMap", name, "default") for name in ("kept-0", "held")] == [None, None]
    assert cluster.get("Namespace", "elsewhere") is None
    assert cluster.get("PriorityClass", "urgent") is None

    kept = chore(does="keep") | {"metadata": {"name": "kept", "namespace": "default"}}
    held = {"name": "held", "namespace": "default", "finalizers": ["example.com/forever"]}
    cluster.apply([chore("litter", does="leave a file"), kept])
    cluster.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": held})
    cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "elsewhere"}})
    cluster.apply({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "urgent"}})
    cluster.settle()
    assert (outside / "litter").exists() and cluster.get("ConfigMap", "kept-0", "default")
    assert "litter" in cluster.logs


def test_a_worker_that_exits_fails_settle_with_its_last_words(cluster):
    cluster.apply(chore(does="exit"))
    with pytest.raises(NotSettled, match=r"(?s)The worker exited with code 3.*Leaving now"):
        cluster.settle()


@pytest.mark.parametrize(
    ("marker", "cause"),
    [
        (pytest.mark.operator("missing.py"), "names missing.py, which is not in"),
        (pytest.mark.operator("chores_operator.py", crd="a.yaml"), "has no option 'crd'"),
        (pytest.mark.operator("chores_operator.py", env={"KUBECONFIG": "mine"}), "KUBECONFIG is set by the cluster"),
        (pytest.mark.operator("no_such_module"), "cannot start. The operator module 'no_such_module' was not found"),
    ],
    ids=["file", "option", "kubeconfig", "module"],
)
def test_an_operator_that_cannot_start_fails_the_test_with_the_cause(request, marker, cause):
    request.node.add_marker(marker)
    with pytest.raises(pytest.fail.Exception, match=cause):
        request.getfixturevalue("cluster")


def test_a_daemonset_is_marked_ready_in_one_call_and_mistakes_are_named(cluster):
    pods = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": pods}
    made = cluster.apply({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": spec})
    assert readiness_of(made).state == "progressing"
    assert readiness_of(cluster.mark_ready("DaemonSet", "agent")).state == "ready"
    with pytest.raises(LookupError, match="There is no Job agent"):
        cluster.finish_job("agent")
    with pytest.raises(ValueError, match="A Namespace cannot be marked ready"):
        cluster.mark_ready("Namespace", cluster.namespace)
