"""Works out the RBAC permissions that the declarations need, and builds the roles that grant them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from operator_app.codegen.naming import presumed_resource
from operator_app.core.controller import Controller, Dependency, dependencies, handler
from operator_app.core.kind import Kind
from operator_app.core.values import Manifest
from operator_app.kube.resource import Resource
from operator_app.manager import writes_status

Rule: TypeAlias = dict[str, Any]
Discover: TypeAlias = Callable[[str, str], Resource | None]

RBAC = "rbac.authorization.k8s.io"
VERBS = ("get", "list", "watch", "create", "update", "patch", "delete")


@dataclass(frozen=True)
class Rights:
    namespaces: Sequence[str]
    rules: list[Rule]  # The rules for namespaced kinds.
    cluster_rules: list[Rule]
    selected_rules: list[Rule]  # The rules to bind in each namespace that a controller selects by label.
    guessed: list[Resource]  # Custom kinds whose plural and scope came from neither the cluster nor the Kind.


def rights_for(
    controllers: Iterable[Controller],
    namespaces: Sequence[str] = (),
    discover: Discover | None = None,
    read_only: Collection[str] = (),
) -> Rights:
    """`read_only` names the kinds that the code never passes to `ctx.patch` or `ctx.delete`."""
    granted: dict[bool, dict[tuple[str, str], set[str]]] = {True: defaultdict(set), False: defaultdict(set)}
    selected: dict[tuple[str, str], set[str]] = defaultdict(set)
    guessed: dict[str, Resource] = {}
    any_custom = any_cluster_wide = False
    for controller in controllers:
        is_cluster_wide = not (namespaces or controller.namespaces)
        any_cluster_wide = any_cluster_wide or is_cluster_wide
        # Where OPERATOR_NAMESPACES limits a selector, each of those namespaces gets a Role anyway.
        by_scope = granted | {True: selected} if controller.namespaces and not namespaces else granted
        if controller.namespaces:
            granted[False]["", "namespaces"] |= {"get", "list", "watch"}
        for dependency in dependencies(controller):
            kind = dependency.target
            if not isinstance(kind, Kind):
                continue
            served = discover(kind.api_version, kind.kind) if discover else None
            resource = served or presumed_resource(kind)
            if not served and resource.custom and not (kind.spec or kind.plural):
                guessed[kind.name] = resource
            any_custom = any_custom or (resource.custom and is_cluster_wide)
            for suffix, verbs in _needs(controller, dependency, served, kind.name not in read_only).items():
                by_scope[resource.namespaced][kind.group, resource.plural + suffix] |= verbs
            if dependency.primary:
                # An Event about a cluster-scoped object goes in the namespace "default", which may not be watched.
                by_scope[resource.namespaced or is_cluster_wide or "default" in namespaces]["", "events"].add("create")
            if dependency.primary and resource.namespaced and controller.namespaces and _may_finalize(controller):
                # A namespace's deletion removes its RoleBinding, and then waits for the finalizers of its primaries.
                granted[False][kind.group, resource.plural] |= {"get", "list", "watch", "patch"}
    # Watching CRDs and reading kube-system are optional, so an operator that is limited to namespaces gets neither.
    if any_custom:
        granted[False]["apiextensions.k8s.io", "customresourcedefinitions"] |= {"list", "watch"}
    cluster_rules = as_rules(granted[False])
    if any_cluster_wide and "get" not in granted[False].get(("", "namespaces"), ()):
        cluster_rules.append(
            {"apiGroups": [""], "resources": ["namespaces"], "resourceNames": ["kube-system"], "verbs": ["get"]}
        )
    return Rights(namespaces, as_rules(granted[True]), cluster_rules, as_rules(selected), [*guessed.values()])


def roles_for(rights: Rights, name: str, service_account: tuple[str, str] | None = None) -> list[Manifest]:
    """If `service_account` (a namespace and a name) is given, each role is followed by its binding.

    The exception is the last one, which is for whoever labels a namespace to bind there.
    """
    if rights.namespaces:
        scoped = [*((namespace, rights.rules) for namespace in rights.namespaces), ("", rights.cluster_rules)]
    else:
        scoped = [("", rights.rules + rights.cluster_rules)]
    manifests: list[Manifest] = []
    for namespace, rules in scoped:
        if rules:
            kind = "Role" if namespace else "ClusterRole"
            manifests += role_with_binding(kind, namespace, name, rules, service_account)
    if rules := rights.selected_rules:
        metadata = {"name": f"{name}:namespace"}
        manifests.append({"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": metadata, "rules": rules})
    return manifests


def role_with_binding(
    kind: str, namespace: str, name: str, rules: list[Rule], service_account: tuple[str, str] | None
) -> list[Manifest]:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    role = {"apiVersion": f"{RBAC}/v1", "kind": kind, "metadata": metadata, "rules": rules}
    if not service_account:
        return [role]
    subject = {"kind": "ServiceAccount", "namespace": service_account[0], "name": service_account[1]}
    binding = {"roleRef": {"apiGroup": RBAC, "kind": kind, "name": name}, "subjects": [subject]}
    return [role, {"apiVersion": f"{RBAC}/v1", "kind": f"{kind}Binding", "metadata": metadata, **binding}]


def _may_finalize(controller: Controller) -> bool:
    has_children = any(one.owned for one in dependencies(controller))
    return has_children or bool(handler(controller, "cleanup") or controller.release_finalizers)


def _needs(controller: Controller, dependency: Dependency, served: Resource | None, edits: bool) -> dict[str, set[str]]:
    """The verbs needed, by subresource. The key "" stands for the resource itself."""
    # `get` is needed to read Secrets and switched-off sources, and to read an object again after a conflict.
    needs = {"": {"get", "list", "watch"}}
    if edits:
        needs[""] |= {"patch", "delete"}
    if dependency.owned:
        needs[""] |= {"create", "patch", "delete"}
    if dependency.primary:
        if any(other.owned for other in dependencies(controller)):
            # Some clusters, such as OpenShift, require this permission to set blockOwnerDeletion.
            needs["/finalizers"] = {"update"}
        if _may_finalize(controller):
            needs[""].add("patch")  # For the finalizer.
        if writes_status(controller):
            if served is None or served.has_status:
                needs["/status"] = {"patch"}
            if served is None or not served.has_status:
                needs[""].add("patch")
    return needs


def as_rules(granted: dict[tuple[str, str], set[str]]) -> list[Rule]:
    alike: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for (group, resource), verbs in sorted(granted.items()):
        alike[group, tuple(sorted(verbs, key=VERBS.index))].append(resource)
    return [
        {"apiGroups": [group], "resources": resources, "verbs": list(verbs)}
        for (group, verbs), resources in alike.items()
    ]
