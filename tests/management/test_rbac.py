"""`manage.py rbac` and `manage.py crds`. Each example's own tests run it under the role that is printed for it."""

import io
from pathlib import Path

import pytest
import yaml
from django.core.management import CommandError, call_command
from pydantic import BaseModel

from operator_app import Controller, Inbound, Kind, OnDemand
from operator_app.apps import app_config
from operator_app.conf import Settings
from operator_app.manager import Manager

EXAMPLES = Path(__file__).parents[2] / "examples"
READ = ["get", "list", "watch"]
ConfigMap, Namespace = Kind("v1", "ConfigMap"), Kind("v1", "Namespace")


class SiteSpec(BaseModel):
    title: str


Site = Kind("example.com/v1", "Site", spec=SiteSpec)


@pytest.fixture
def printed(no_declarations, monkeypatch):
    """What a command prints for those controllers."""

    def run(command, *controllers, namespaces=(), stderr=None):
        manager = Manager(Settings(namespaces=namespaces))
        manager.controllers = {one.name: one for one in controllers}
        monkeypatch.setitem(vars(app_config()), "manager", manager)
        text = call_command(*command.split(), stdout=io.StringIO(), stderr=stderr)
        return list(yaml.safe_load_all(text))

    return run


def verbs(role):
    return {resource: rule["verbs"] for rule in role["rules"] for resource in rule["resources"]}


def test_the_role_holds_what_the_declarations_allow_and_no_more(printed):
    sites = Controller("sites", Site, owns=[OnDemand(ConfigMap)], uses=[Kind("v1", "Secret"), Inbound("hooks")])
    (role,) = printed("rbac --offline", sites)
    assert role["kind"] == "ClusterRole"
    assert verbs(role) == {
        "sites": [*READ, "patch", "delete"],
        "sites/status": ["patch"],
        "sites/finalizers": ["update"],
        "configmaps": [*READ, "create", "patch", "delete"],
        "secrets": [*READ, "patch", "delete"],
        "events": ["create"],
        "customresourcedefinitions": ["list", "watch"],
        "namespaces": ["get"],
    }
    assert [rule.get("resourceNames") for rule in role["rules"] if "namespaces" in rule["resources"]] == [
        ["kube-system"]
    ]


def test_read_only_takes_away_what_only_ctx_patch_and_ctx_delete_need(printed):
    sites = Controller("sites", Site, owns=[ConfigMap], uses=[Kind("v1", "Secret"), Namespace])
    some, every = (verbs(printed(f"rbac --offline --read-only {kinds}", sites)[0]) for kinds in ("Namespace", ""))
    assert (some["namespaces"], some["secrets"]) == (READ, [*READ, "patch", "delete"])
    assert (every["secrets"], every["sites"]) == (READ, [*READ, "patch"])
    assert every["configmaps"] == some["configmaps"]


def test_a_built_in_primary_needs_no_right_to_its_status_or_to_crds(printed):
    (role,) = printed("rbac --offline --read-only", Controller("deployments", Kind("apps/v1", "Deployment")))
    assert verbs(role) == {"deployments": READ, "events": ["create"], "namespaces": ["get"]}


def test_with_namespaces_only_cluster_scoped_kinds_get_a_cluster_role(printed):
    command = "rbac --offline --name sites --service-account ops:runner"
    manifests = printed(command, Controller("sites", Site, uses=[Namespace]), namespaces=("a", "b"))
    assert [(one["kind"], one["metadata"].get("namespace")) for one in manifests] == [
        *((kind, namespace) for namespace in "ab" for kind in ("Role", "RoleBinding")),
        ("ClusterRole", None),
        ("ClusterRoleBinding", None),
    ]
    assert [*verbs(manifests[4])] == ["namespaces"]
    assert manifests[1]["subjects"] == [{"kind": "ServiceAccount", "namespace": "ops", "name": "runner"}]


def test_a_controller_that_selects_namespaces_gets_a_role_to_bind_in_each_and_little_else(printed):
    command = "rbac --offline --read-only --name sites --service-account ops:runner"
    cluster_wide, binding, to_bind = printed(command, Controller("sites", Site, namespaces="a", uses=[ConfigMap]))
    assert verbs(cluster_wide) == {"namespaces": READ} and binding["roleRef"]["name"] == "sites"
    assert (to_bind["kind"], to_bind["metadata"]) == ("ClusterRole", {"name": "sites:namespace"})
    assert verbs(to_bind).keys() == {"sites", "sites/status", "configmaps", "events"}

    finalizing = Controller("parents", Site, namespaces="a", owns=[ConfigMap])
    assert verbs(printed(command, finalizing)[0]) == {"namespaces": READ, "sites": [*READ, "patch"]}
    (values,) = printed("rbac --offline --format values", finalizing)
    assert values["rbac"]["rules"] == [] and "configmaps" in verbs({"rules": values["rbac"]["namespaceRules"]})


def test_a_guessed_plural_is_owned_up_to(printed):
    warnings = io.StringIO()
    kinds = [Kind("example.com/v1", "Proxy"), Kind("example.com/v1", "Mouse", plural="mice")]
    (role,) = printed("rbac --offline", Controller("sites", Site, uses=kinds), stderr=warnings)
    assert {"proxies", "mice"} <= verbs(role).keys()
    assert [line.partition(",")[0] for line in warnings.getvalue().splitlines()] == ["Proxy is taken to be 'proxies'"]


def test_crds_prints_one_for_each_typed_kind(printed):
    controllers = [Controller("sites", Site, owns=[Kind("example.com/v1", "Page", spec=SiteSpec), ConfigMap])]
    assert [crd["spec"]["names"]["kind"] for crd in printed("crds", *controllers)] == ["Page", "Site"]
    assert [crd["metadata"]["name"] for crd in printed("crds Site", *controllers)] == ["sites.example.com"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("rbac --name ops/sites", "'ops/sites' cannot name a role"),
        ("rbac --service-account runner", "write it as NAMESPACE:NAME"),
        ("rbac --read-only Secret", "No controller declares 'Secret'; choose from Site"),
        ("crds Page", "'Page' has no spec model; choose from Site"),
    ],
)
def test_a_wrong_argument_is_named(printed, command, cause):
    with pytest.raises(CommandError, match=cause):
        printed(command, Controller("sites", Site))


@pytest.mark.operator(
    "examples.webpage.operators", "examples.fruit.operators", env={"OPERATOR_NAMESPACES": "confined"}, rbac=True
)
def test_examples_converge_with_a_role_in_one_namespace_and_no_cluster_role(cluster):
    bowl, apple, _rival = yaml.safe_load_all((EXAMPLES / "fruit/sample.yaml").read_text())
    cluster.apply([bowl, apple])
    cluster.apply(EXAMPLES / "webpage/sample.yaml")
    cluster.settle()
    assert cluster.get("ConfigMap", "bowl")["data"] == {"fruit": "apple"}
    assert cluster.condition("WebPage", "hello")["status"] == "True"

    (role,) = cluster.list("Role")
    assert cluster.get("ClusterRole", role["metadata"]["name"]) is None
