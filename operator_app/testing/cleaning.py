"""Removes what a test, and the operator on its behalf, has put into the cluster."""

import time
from contextlib import suppress
from typing import NamedTuple

from operator_app.codegen.webhooks import CONFIGURATIONS
from operator_app.core.errors import ApiError, Conflict, NotFound
from operator_app.core.values import Manifest
from operator_app.kube.client import Client
from operator_app.kube.resource import Resource
from operator_app.reconcile.refusals import is_from_webhook
from operator_app.store.overview import read_overview
from operator_app.testing.catalog import served_kinds
from operator_app.testing.processes import RunningOperator
from operator_app.testing.settling import watched_objects

MANAGER = "test"
UNGUARDED_WITHIN = 20.0


class Address(NamedTuple):
    resource: Resource
    namespace: str | None
    name: str

    @classmethod
    def of(cls, resource: Resource, obj: Manifest) -> "Address":
        return cls(resource, obj["metadata"].get("namespace"), obj["metadata"]["name"])


def declared_objects(operator: RunningOperator, *, primaries_only: bool = False) -> set[Address]:
    """Every object of a kind that the operator declares, which is all that it can have made."""
    specs = [entry.spec for entry in read_overview(operator.store).controllers.values()]
    refs = [ref for spec in specs for ref in spec.sources[: 1 if primaries_only else None] if ref.type == "kind"]
    resources = {operator.kube.resource(*kind) for kind in {(ref.api_version, ref.kind) for ref in refs}}
    found = set()
    for resource in filter(None, resources):
        with suppress(NotFound):
            found |= {Address.of(resource, obj) for obj in watched_objects(operator, resource)}
    return found


def delete(operator: RunningOperator, address: Address) -> None:
    """Even if the operator's own admission refuses. That is then taken out, so the next test gets a new operator."""
    kube, started = operator.kube, time.monotonic()
    while True:
        try:
            with suppress(NotFound, Conflict):  # A namespace that is already terminating answers with a conflict.
                kube.delete(*address)
            return
        except ApiError as error:
            if not (operator.webhooks and is_from_webhook(error)) or operator.is_overdue(started, UNGUARDED_WITHIN):
                raise
        operator.has_lost_its_guards = True
        kube.merge_patch(CONFIGURATIONS["validate"], None, operator.webhooks, {"webhooks": None}, manager=MANAGER)


def purge(operator: RunningOperator, address: Address) -> None:
    """Delete it whatever its finalizers. A CRD keeps its own, which removes its objects."""
    kube = operator.kube
    delete(operator, address)
    if address.resource.kind == "CustomResourceDefinition" or not kube.get(*address):
        return
    with suppress(NotFound):
        kube.merge_patch(*address, {"metadata": {"finalizers": None}}, manager=MANAGER)
        if (address.resource.api_version, address.resource.kind) == ("v1", "Namespace"):
            _finish_namespace(kube, address)


def _finish_namespace(kube: Client, namespace: Address) -> None:
    """Do the namespace controller's work, since it would wait five seconds first, in sight of the next test."""
    for resource in served_kinds(kube, "deletecollection"):
        if resource.namespaced:
            with suppress(ApiError):  # A CRD that is just coming or going.
                kube.request("DELETE", resource.path(namespace.name))
    emptied = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace.name}, "spec": {}}
    kube.replace(*namespace, emptied, manager=MANAGER, subresource="finalize")
