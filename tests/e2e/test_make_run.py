"""What a newcomer does first, with the printed lines and real kubectl."""

import json
import os
import re
import signal

import pytest

from operator_app.sandbox import free_port
from tests.support.rig import ROOT, until
from tests.support.shipping import (
    BIN,
    Development,
    browser,
    command_of,
    descendants,
    environment,
    log_in,
    static_files_load,
    status,
    switch_in_admin,
)

JOSDK_PAGE = ROOT.parent / "shared" / "manifests" / "josdk" / "webpage.yaml"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("make-run")
    # None of these may be read: each would stop the run.
    users_own = environment(
        KUBECONFIG=directory / "missing", REDIS_URL=f"redis://127.0.0.1:{free_port()}", DATABASE_URL="malformed"
    )
    make = ["make", "--assume-old=.venv/.run", f"BIN={BIN}", "ARGS=", "run"]
    with Development(make, directory / "log", env=users_own) as running:
        yield running


def test_the_printed_login_opens_a_styled_admin(run):
    admin = run.printed("Admin")
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/admin/", admin)
    session, page = log_in(admin, run.printed("Username"), run.printed("Password"))
    assert static_files_load(session, admin, page)


def test_every_controller_is_ready_once_the_token_is_printed(run):
    controllers = run.printed("Admin").replace("/admin/", "/api/v1/controllers/")
    assert status(controllers) in (401, 403)
    found = browser().get(controllers, headers={"Authorization": f"Token {run.printed('REST token')}"}).json()
    assert {one["ready"] for one in found["results"]} == {True}
    assert "It marks workloads ready" in run.output()


def test_the_suggested_samples_apply_and_find_their_sample_rows(run):
    commands = re.findall(r"^  (kubectl apply .*)$", run.output(), re.MULTILINE)
    assert "webpage.sample.javaoperatorsdk/hello created" in run.shell("\n".join(commands))
    run.shell("kubectl wait --for=condition=Ready --timeout=60s -f examples/tenants/sample.yaml")
    until(lambda: "store-corner-books" in run.shell("kubectl get deployments"), "the sample row's Deployment")


def test_a_statefulset_and_a_job_are_marked_unasked(run):
    run.shell("kubectl apply -f examples/database/sample.yaml")
    run.shell("kubectl wait --for=condition=Ready --timeout=60s database/ledger")
    assert run.shell("kubectl get job ledger-migration -o jsonpath={.status.succeeded}") == "1"


def test_a_daemonset_is_marked_unasked(run):
    pods = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": pods}
    agent = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": spec}
    run.shell(f"echo '{json.dumps(agent)}' | kubectl apply -f -")
    assert "successfully rolled out" in run.shell("kubectl rollout status --timeout=60s daemonset/agent")


@pytest.mark.skipif(not JOSDK_PAGE.exists(), reason="the Java Operator SDK's sample is not beside the checkout")
def test_the_java_operator_sdks_page_gets_its_children(run):
    run.shell(f"kubectl apply -f {JOSDK_PAGE}; kubectl wait --for=condition=Ready --timeout=60s webpage/hellows")
    assert len(run.shell("kubectl get -o name configmap/hellows-html deployment/hellows service/hellows").split()) == 3


def test_an_edited_child_is_repaired_unless_its_source_is_switched_off_in_the_admin(run):
    def switch(enabled):
        source = run.printed("Admin").replace("/admin/", "/api/v1/controllers/webpages/sources/ConfigMap/")
        token = {"Authorization": f"Token {run.printed('REST token')}"}
        session, _ = log_in(run.printed("Admin"), run.printed("Username"), run.printed("Password"))
        switch_in_admin(session, run.printed("Admin"), "webpages/ConfigMap", "switch_on" if enabled else "switch_off")
        until(lambda: browser().get(source, headers=token).json()["state"] == ("synced" if enabled else "disabled"))

    def add_page(name):
        run.shell(
            f"sed 's/name: hello/name: {name}/' examples/webpage/sample.yaml | kubectl apply -f -\n"
            f"kubectl wait --for=condition=Ready --timeout=60s webpage/{name}"
        )

    def deface():
        run.shell("""kubectl patch configmap edited-html -p '{"data": {"index.html": "defaced"}}'""")

    def is_defaced():
        return "defaced" in run.shell("kubectl get configmap edited-html -o jsonpath={.data}")

    add_page("edited")
    deface()
    until(lambda: not is_defaced(), "the repair")
    switch(False)
    add_page("before")
    deface()
    add_page("after")
    assert is_defaced()
    switch(True)
    until(lambda: not is_defaced(), "the repair")


def test_a_child_that_dies_is_reported_and_started_again(run):
    os.kill(run.child("runinformers"), signal.SIGKILL)
    run.says("The informer process was killed by signal 9; starting it again.")
    run.says("started, revision", times=2)


def test_ctrl_c_leaves_no_process_and_no_credentials(run):
    kubeconfig = run.shell("echo $KUBECONFIG").strip()
    family = descendants(run.pid)
    assert any("kube-apiserver" in command_of(pid) for pid in family)
    os.killpg(run.pid, signal.SIGINT)  # As a terminal does.
    assert run.wait(60) is not None
    until(lambda: not any(map(command_of, family)), "every process to end")
    assert not os.path.exists(kubeconfig)
    assert "Traceback" not in run.output()
