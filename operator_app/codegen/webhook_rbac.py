"""The permissions of the webhook server, which are apart from those of the informers and workers."""

from collections import defaultdict
from dataclasses import dataclass

from operator_app.codegen.naming import presumed_resource
from operator_app.codegen.rbac import Discover, Rights, Rule, as_rules, role_with_binding, roles_for
from operator_app.codegen.webhooks import CONFIGURATIONS, installation_name
from operator_app.core.kind import Kind, unwrapped
from operator_app.core.values import Manifest
from operator_app.kube.resource import CRD, Resource
from operator_app.manager import Manager

_OWN_VERBS = ["get", "create", "patch"]


@dataclass(frozen=True)
class WebhookRights:
    rules: list[Rule]  # To read namespaced kinds.
    cluster_rules: list[Rule]  # To read the others, and to register with its CRDs.


def webhook_rights(manager: Manager, discover: Discover | None) -> WebhookRights:
    def resource_of(kind: Kind) -> Resource:
        return (discover and discover(kind.api_version, kind.kind)) or presumed_resource(kind)

    reads: dict[bool, dict[tuple[str, str], set[str]]] = defaultdict(dict)
    for admission in manager.admissions.values():
        for entry in admission.uses.values():
            if isinstance(kind := unwrapped(entry), Kind):
                resource = resource_of(kind)
                reads[resource.namespaced][kind.group, resource.plural] = {"get", "list"}
    crds = [f"{resource_of(one.kind).plural}.{one.kind.group}" for one in manager.hooks if one.role == "convert"]
    converting = [_named(CRD.group, [CRD.plural], crds, ["get", "patch"])] if crds else []
    return WebhookRights(as_rules(reads[True]), as_rules(reads[False]) + converting)


def webhook_roles(
    manager: Manager, rights: WebhookRights, name: str, account: tuple[str, str] | None
) -> list[Manifest]:
    """With the rights to its own objects, which the chart spells out for itself."""
    settings, own = manager.settings, [installation_name(manager.settings)]
    plurals = [one.plural for one in CONFIGURATIONS.values()]
    registering = _named(CONFIGURATIONS["mutate"].group, plurals, own, _OWN_VERBS)
    reading = Rights(settings.namespaces, rights.rules, [*rights.cluster_rules, registering], [], [])
    at_home = [_named("", ["secrets"], own, _OWN_VERBS), _named("coordination.k8s.io", ["leases"], own, _OWN_VERBS)]
    home = (account or settings.webhook_service or ("",))[0]
    return [*role_with_binding("Role", home, f"{name}:own", at_home, account), *roles_for(reading, name, account)]


def _named(group: str, resources: list[str], names: list[str], verbs: list[str]) -> Rule:
    return {"apiGroups": [group], "resources": resources, "resourceNames": [*names], "verbs": [*verbs]}
