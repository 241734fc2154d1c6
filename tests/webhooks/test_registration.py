"""G15: certificates, replicas, and what is registered."""

import json

import pytest

from operator_app import ApiError, Kind
from operator_app.kube.manifests import load_manifests
from operator_app.sandbox import free_port
from operator_app.sandbox.authority import Authority
from tests.plan.planning import sql
from tests.support import webhooks
from tests.support.journal import ConfigMap, Secret, Widget, config_map
from tests.support.rig import until
from tests.support.scripted import manifest
from tests.support.webhooks import Balancer, Mutating, Validating, asking, authorities, registered, serve, shown_by

OPERATOR = """
import os

def refuse_bad_names(obj, request):
    if obj["metadata"]["name"].startswith("bad"):
        raise Deny("bad")

for name in os.environ.get("ADMISSIONS", "first").split():
    Admission(name, Widget).validate(refuse_bad_names)
"""


@pytest.fixture
def balancer(rig):
    with Balancer() as made:
        rig.define(OPERATOR)
        webhooks.address(rig, made.port)
        yield made


def join(rig, balancer, count=1, **env):
    """As a Service does, the balancer takes a replica once that is ready."""
    replicas = [serve(rig, wait=False, OPERATOR_WEBHOOK_ADDRESS=str(free_port()), **env) for _ in range(count)]
    for replica in replicas:
        replica.wait_until_ready()
    balancer.ports = [*balancer.ports, *(one.port for one in replicas)]
    return replicas


def creating(rig):
    return lambda number: rig.widget(f"good-{number}")


def trusted(rig):
    return authorities(registered(rig)["first"]["clientConfig"])


def test_replicas_agree_on_one_authority_and_rotate_it_with_no_failed_request(rig, balancer):
    replicas = join(rig, balancer, 3, OPERATOR_WEBHOOK_CA_LIFETIME="40")
    first = trusted(rig)[0]
    assert {shown_by(one.port).issuer for one in replicas} == {first.subject}
    with asking(creating(rig), balancer):
        until(lambda: first.subject not in {shown_by(one.port).issuer for one in replicas}, "new certificates")
        join(rig, balancer, OPERATOR_WEBHOOK_CA_LIFETIME="40")
        until(lambda: first not in trusted(rig), "the first authority to expire")


def test_a_deleted_secret_gives_a_new_authority_with_no_failed_request(rig, balancer):
    join(rig, balancer, 2, OPERATOR_WEBHOOK_CA_LIFETIME="50")
    first = trusted(rig)[0]
    with asking(creating(rig), balancer):
        rig.delete(Secret, f"{rig.namespace}-webhooks", "default")
        until(lambda: first not in trusted(rig), "the old authority to be dropped")


def test_mounted_files_are_reloaded_and_a_broken_pair_is_not(rig, balancer):
    mounted = rig.directory / "certificate"

    def mount(name):
        (rig.directory / name).mkdir()
        authority = Authority(rig.directory / name)
        for file, path in zip(
            ("tls.crt", "tls.key", "ca.crt"), (*authority.issue(name), authority.certificate), strict=True
        ):
            path.rename(path.with_name(file))
        (rig.directory / "link").symlink_to(name)
        (rig.directory / "link").rename(mounted)  # In one step, as the kubelet does.

    done = rig.manage("runwebhooks", OPERATOR_WEBHOOK_CERT_DIR=str(mounted))
    assert "OPERATOR_WEBHOOK_CERT_DIR" in done.stderr and "Traceback" not in done.stderr
    mount("old")
    [replica] = join(rig, balancer, OPERATOR_WEBHOOK_CERT_DIR=str(mounted))
    with asking(creating(rig), balancer):
        mount("new")
        until(lambda: shown_by(replica.port).subject.rfc4514_string() == "CN=new", "the new certificate")
        (mounted / "tls.key").write_bytes((rig.directory / "old/tls.key").read_bytes())
        replica.wait_until(lambda: "are not a certificate and its key" in replica.output(), "the complaint")
        (mounted / "ca.crt").write_text("not PEM")
        replica.wait_until(lambda: "holds no certificate" in replica.output(), "the complaint")
    assert rig.get(Secret, f"{rig.namespace}-webhooks", "default") is None


def test_a_rolling_update_adds_and_removes_hooks_with_no_failed_request(rig, balancer):
    [old] = join(rig, balancer, ADMISSIONS="first leaving")
    assert registered(rig).keys() == {"first", "leaving"} and rig.get(Mutating, f"{rig.namespace}-webhooks") is None
    with asking(creating(rig), balancer) as more:
        [new] = join(rig, balancer, ADMISSIONS="first coming")
        more()
        assert registered(rig).keys() == {"first"}
        balancer.ports = [new.port]
        more()
        old.stop()
        until(lambda: registered(rig).keys() == {"first", "coming"}, "the new hook")


def test_a_configuration_is_repaired_and_uninstalling_leaves_nothing(rig, balancer):
    [replica] = join(rig, balancer)
    name, wanted = f"{rig.namespace}-webhooks", registered(rig)
    rig.patch(Validating, name, {"webhooks": [wanted["first"] | {"failurePolicy": "Ignore"}]})
    until(lambda: registered(rig) == wanted, "the repair")
    rig.delete(Validating, name)
    until(lambda: registered(rig) == wanted, "a new one")
    assert replica.output().count("Wrote the") == 3

    replica.stop()
    assert (replica.returncode, registered(rig)) == (0, wanted)
    assert rig.manage("runwebhooks", "--uninstall").returncode == 0
    kinds = (Validating, Mutating, Secret, Kind("coordination.k8s.io/v1", "Lease"))
    assert [rig.get(kind, name, "default") for kind in kinds] == [None] * 4


def test_a_temporary_server_takes_its_configurations_along_and_keeps_its_authority(rig, balancer):
    server = serve(rig, "--temporary")
    assert registered(rig)
    server.stop()
    assert (server.returncode, registered(rig)) == (0, {})
    assert rig.get(Secret, f"{rig.namespace}-webhooks", "default")


def test_only_the_webhook_servers_own_account_is_bound_to_its_roles(rig, balancer):
    accounts = ("--service-account=ops:workers", "--webhook-service-account=hooks:server")
    printed = load_manifests(rig.manage("rbac", "--name=op", *accounts).stdout)
    bindings = [one for one in printed if one["metadata"]["name"].startswith("op:webhooks") and "subjects" in one]
    assert {(who["namespace"], who["name"]) for one in bindings for who in one["subjects"]} == {("hooks", "server")}
    assert [one["metadata"]["namespace"] for one in bindings if one["metadata"]["name"].endswith(":own")] == ["hooks"]


def test_it_needs_neither_redis_nor_sql_and_remembers_a_mode_without_them(rig, balancer):
    gone = {"REDIS_URL": f"redis://127.0.0.1:{free_port()}", "DATABASE_URL": f"postgres://127.0.0.1:{free_port()}/no"}
    [alone] = join(rig, balancer, **gone)
    rig.widget("good")
    with pytest.raises(ApiError, match="denied the request: bad"):
        rig.widget("bad")
    sql(rig, "INSERT INTO operator_app_webhookmode VALUES (1, '', 'test', datetime(), 'first', 'warn')")
    [informed] = join(rig, balancer)
    alone.stop()
    informed.stop()
    balancer.ports = []
    join(rig, balancer, **gone)
    assert registered(rig)["first"]["failurePolicy"] == "Ignore"
    assert rig.kube.create(
        rig.resource(Widget.api_version, "Widget"), rig.namespace, manifest(Widget, "bad"), manager="t"
    ).warnings


def test_it_takes_no_configuration_of_another_installation(rig, balancer):
    join(rig, balancer)
    wanted, config = registered(rig), json.loads(webhooks.kubectl(rig, "config", "view", "--raw", "-ojson").stdout)
    config["contexts"][0]["context"]["namespace"] = rig.namespace
    (rig.directory / "other").write_text(json.dumps(config))
    other = serve(rig, wait=False, OPERATOR_WEBHOOK_ADDRESS=str(free_port()), KUBECONFIG=str(rig.directory / "other"))
    other.wait_until(lambda: "set OPERATOR_WEBHOOK_NAME" in other.output(), "the refusal")
    assert (
        "belongs to default/"
        in rig.manage("runwebhooks", "--uninstall", KUBECONFIG=str(rig.directory / "other")).stderr
    )
    assert registered(rig) == wanted


def test_a_dead_server_spares_kube_system_and_built_in_kinds_at_home_unless_they_are_named(rig):
    rig.define("""
        for name, kind, options in [
            ("maps", ConfigMap, {"namespaces": "!absent"}),
            ("widgets", Widget, {}),
            ("secrets", Secret, {"namespaces": "kubernetes.io/metadata.name=kube-system"}),
        ]:
            Admission(name, Kind(kind.api_version, kind.kind, selector=GROUP), **options).validate(lambda *_: None)
    """)
    webhooks.address(rig)
    serve(rig, OPERATOR_NAMESPACES="").kill()

    def is_blocked(kind, namespace):
        try:
            rig.create(manifest(kind, "tried", {"namespace": namespace, "labels": {rig.group: ""}}))
        except ApiError as error:
            return "failed calling webhook" in str(error)
        return False

    found = {
        kind: [is_blocked(kind, one) for one in ("kube-system", "default", rig.namespace)]
        for kind in (ConfigMap, Widget, Secret)
    }
    assert found == {ConfigMap: [False, False, True], Widget: [False, True, True], Secret: [True, False, False]}
    rig.create(config_map("unlabelled"))


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({}, "set OPERATOR_WEBHOOK_SERVICE"),
        ({"OPERATOR_WEBHOOK_URL": "http://127.0.0.1"}, "must be like https://HOST:PORT"),
        ({"OPERATOR_WEBHOOK_SERVICE": "name"}, "write it as NAMESPACE/NAME"),
    ],
)
def test_a_wrong_setting_gets_one_sentence(rig, env, words):
    rig.define(OPERATOR)
    said = rig.manage("runwebhooks", **env).stderr
    assert words in said and "Traceback" not in said
