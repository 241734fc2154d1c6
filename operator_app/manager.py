"""What informers and workers both start from: one API client, and the plans of this code."""

from functools import cache
from typing import NamedTuple

from operator_app.common import registry
from operator_app.conf import settings
from operator_app.core.controller import Controller
from operator_app.core.errors import ConfigurationError
from operator_app.kube.client import Client
from operator_app.kube.resource import is_builtin_group
from operator_app.store import counters
from operator_app.store.connection import store
from operator_app.store.entries import digest
from operator_app.store.membership import Member
from operator_app.store.specs import Plan, make_plan


class Build(NamedTuple):
    """The revision together with the declarations, which may change under a fixed `OPERATOR_REVISION`."""

    id: str
    plans: dict[str, Plan]


@cache
def kube() -> Client:
    return Client(settings().kubeconfig, observe=counters.count_request)


def writes_status(controller: Controller) -> bool:
    return not is_builtin_group(controller.kind.group) if controller.status is None else controller.status


@cache
def build() -> Build:
    def plans(identity: str) -> dict[str, Plan]:
        return {
            name: make_plan(
                controller,
                revision=registry.revision(),
                build=identity,
                namespaces=settings().namespaces,
                status=writes_status(controller),
            )
            for name, controller in sorted(registry.controllers().items())
        }

    identity = digest([plan.encode() for plan in plans("").values()])
    return Build(identity, plans(identity))


def new_member(role: str) -> Member:
    """Check all that would keep this process from ever working, and give it its place."""
    kube().prepare()
    if not build().plans:
        raise ConfigurationError(
            "No controller is declared; add an operators.py to an installed app, or set OPERATOR_MODULES."
        )
    member = Member(store(), role, build().plans, build().id, registry.revision())
    _ = kube().server
    return member
