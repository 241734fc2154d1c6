"""The chart's webhook servers, which the API server reaches through a `service:` reference."""

import json
import secrets
import sys

import pytest

from operator_app.sandbox import Sandbox, find, free_port
from tests.e2e.kubelet import Kubelet
from tests.e2e.test_chart import CHART, rendered
from tests.support.rig import until
from tests.support.shipping import call

MODULE, PORT, NAME = "examples.cronjob.operators", free_port(), "cron-webhooks.ops"
OWN = "mutatingwebhookconfigurations,validatingwebhookconfigurations,leases,secrets"


def helm(kubelet, *arguments):
    return call(find("helm"), *arguments, "--namespace=ops", env=kubelet.env)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    directory = tmp_path_factory.mktemp("chart")
    with Sandbox(garbage_collector=False) as sandbox, Kubelet(sandbox, directory, "ops") as kubelet:
        kubelet.kubectl("create", "namespace", "ops")
        given = {"SECRET_KEY": secrets.token_hex(32), "DATABASE_URL": f"postgres://127.0.0.1:{free_port()}/down"}
        given["REDIS_URL"] = sandbox.redis_url
        kubelet.kubectl("create", "secret", "generic", "cron", *(f"--from-literal={k}={v}" for k, v in given.items()))
        env = kubelet.env | given | {"OPERATOR_MODULES": MODULE}
        kubelet.kubectl("apply", "-f-", stdin=call(sys.executable, "manage.py", "crds", "--no-verify", env=env).stdout)
        (directory / "rbac.yaml").write_text(
            call(sys.executable, "manage.py", "rbac", "--format=values", env=env).stdout
        )
        values = f"--set=operator.modules={{{MODULE}}},migrate.enabled=false,webhooks.port={PORT}"
        kubelet.options = ("cron", CHART, f"--values={directory / 'rbac.yaml'}", values)
        helm(kubelet, "install", *kubelet.options)
        yield kubelet


def test_it_has_two_replicas_a_budget_and_a_service_for_them(release):
    deployment, service = (release.get(kind, "cron-webhooks")["spec"] for kind in ("deployment", "service"))
    pod = deployment["template"]
    assert (deployment["replicas"], pod["spec"]["serviceAccountName"]) == (2, "cron-webhooks")
    assert (
        service["selector"]
        == pod["metadata"]["labels"]
        == release.get("pdb", "cron-webhooks")["spec"]["selector"]["matchLabels"]
    )
    ports = {one["name"]: one["containerPort"] for one in pod["spec"]["containers"][0]["ports"]}
    assert [(one["port"], ports[one["targetPort"]]) for one in service["ports"]] == [(PORT, PORT)]


def test_only_its_own_account_may_register_and_only_under_its_own_name(release):
    def may(account, *request):
        as_account = f"--as=system:serviceaccount:ops:cron-{account}"
        return release.kubectl("auth", "can-i", as_account, *request, check=False).startswith("yes")

    for what in (f"secrets/{NAME}", f"validatingwebhookconfigurations/{NAME}", "crds/cronjobs.cron.example.com"):
        assert (may("webhooks", "patch", what), may("operator", "patch", what)) == (True, False)
        assert not may("webhooks", "patch", f"{what}-other")
    assert not may("webhooks", "get", "secrets/cron")


def test_the_api_server_reaches_it_through_its_service_and_an_upgrade_undoes_nothing(release):
    release.start(release.get("deployment", "cron-webhooks"), ip="127.0.0.1").wait_for_probes()
    before = release.get(OWN)["items"]
    helm(release, "upgrade", *release.options)
    for one in (one for one in before if one["metadata"]["name"] == NAME):
        after = release.get(one["kind"], NAME)
        assert [after.get(part) for part in ("data", "webhooks")] == [one.get(part) for part in ("data", "webhooks")]

    # The sandbox has no network for Services.
    external = {"type": "ExternalName", "externalName": "127.0.0.1", "selector": None, "clusterIP": None}
    release.kubectl("patch", "service", "cron-webhooks", f"--patch={json.dumps({'spec': external})}")
    until(
        lambda: release.kubectl("apply", "-f", "examples/cronjob/sample.yaml", check=False), "the Service to lead there"
    )
    assert release.get("cronjobs.v2.cron.example.com", "report")["spec"]["schedule"]["minute"] == "*/5"
    edit = (
        "patch",
        "cronjobs.v1.cron.example.com",
        "report",
        "--type=merge",
        '-p={"spec": {"schedule": "61 * * * *"}}',
    )
    assert "Bad minute" in call(release.sandbox.kubectl, "-n", "ops", *edit, env=release.env, check=False).stderr


def test_uninstalling_leaves_no_configuration_even_while_a_pod_still_runs(release):
    helm(release, "uninstall", "cron")
    pod = release.pods["webhooks"]
    pod.wait_until(lambda: "cannot be kept up to date" in pod.output() or "Registering failed" in pod.output(), "a try")
    assert [one["metadata"]["name"] for one in release.get(OWN)["items"]] == ["cron"]


def test_a_certificate_secret_is_mounted_in_those_pods_only():
    objects = rendered("--set=webhooks.enabled=true,webhooks.certificateSecretName=issued")
    pod = objects["Deployment", "pages-webhooks"]["spec"]["template"]["spec"]
    [volume] = (one["name"] for one in pod["volumes"] if one.get("secret") == {"secretName": "issued"})
    [path] = (one["mountPath"] for one in pod["containers"][0]["volumeMounts"] if one["name"] == volume)
    assert {"name": "OPERATOR_WEBHOOK_CERT_DIR", "value": path} in pod["containers"][0]["env"]
    assert "issued" not in str(objects["Deployment", "pages-worker"])
    assert rendered("--set=webhooks=null") == rendered()
