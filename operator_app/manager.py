"""The settings, API client, store and controllers of one cluster.

An entry point makes one Manager and hands it down. Nothing below looks for one, so a process can have several.
Each part is made on first use: a command that needs no Redis or no cluster works without it.
"""

from functools import cached_property
from typing import Any

from operator_app.common import registry
from operator_app.common.revision import code_revision
from operator_app.conf import Settings
from operator_app.core import admission
from operator_app.core.controller import Controller, dependencies
from operator_app.core.digests import digest
from operator_app.core.errors import ConfigurationError
from operator_app.core.hooks import Hook, hooks_of
from operator_app.core.kind import Kind
from operator_app.core.sources import External
from operator_app.kube.client import Client
from operator_app.kube.resource import Resource, is_builtin_group
from operator_app.store.budget import Pace
from operator_app.store.connection import Store
from operator_app.store.counters import Counters
from operator_app.store.membership import Member, Role
from operator_app.store.specs import Build, ControllerSpec, make_spec


class Manager:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.counters = Counters()
        self.pace = Pace(settings.api_qps)
        # Discovery's answers for built-in kinds. Unlike a CRD, those do not go away.
        self.built_in_resources: dict[Kind, Resource] = {}
        # The OpenAPI schemas that runs have needed, each with the version of the CRD that it came from.
        self.schemas: dict[Resource, tuple[str, dict[str, Any]]] = {}

    @cached_property
    def client(self) -> Client:
        return Client(self.settings.kubeconfig, observe=self._count_request)

    @cached_property
    def store(self) -> Store:
        return Store(self.settings, self.counters)

    @cached_property
    def controllers(self) -> dict[str, Controller]:
        return registry.load_controllers(self.operator_modules)

    @cached_property
    def admissions(self) -> dict[str, admission.Admission]:
        _ = self.controllers  # Imports the modules.
        return dict(admission.declared)

    @cached_property
    def hooks(self) -> list[Hook]:
        return hooks_of(self.controllers.values(), self.admissions.values())

    @cached_property
    def operator_modules(self) -> list[str]:
        return registry.operator_modules(self.settings)

    @cached_property
    def external_sources(self) -> dict[str, External]:
        guards = [target for one in self.admissions.values() for target in one.uses.values()]
        runs = [dependency.target for one in self.controllers.values() for dependency in dependencies(one)]
        return {target.name: target for target in (*guards, *runs) if isinstance(target, External)}

    @cached_property
    def build(self) -> Build:
        revision = self.settings.revision or code_revision(self.operator_modules, self.controllers.values())
        build_id = digest([spec.encode() for spec in self._specs(revision, "").values()])
        return Build(build_id, revision, self._specs(revision, build_id))

    def may_time_out(self) -> bool:
        """Runs and fetches may not while someone could be sitting in a debugger."""
        return self.settings.timeouts

    def new_member(self, role: Role) -> Member:
        """Raises `ConfigurationError` for whatever would keep this process from ever working."""
        self.client.prepare()
        if not (self.build.specs or self.hooks):
            raise ConfigurationError(
                "No controller is declared; add an operators.py to an installed app, or set OPERATOR_MODULES."
            )
        member = Member(self.store, role, self.build, self.settings.api_qps)
        _ = self.client.server  # Waits for the login, which fails on a bad kubeconfig.
        return member

    def _specs(self, revision: str, build_id: str) -> dict[str, ControllerSpec]:
        namespaces = self.settings.namespaces
        writers = [one for one in self.controllers.values() if writes_status(one)]
        return {
            name: make_spec(
                one,
                revision=revision,
                build=build_id,
                namespaces=namespaces,
                status_writers=writers,
                hold_prunes=self.settings.hold_prunes,
            )
            for name, one in sorted(self.controllers.items())
        }

    def _count_request(self, method: str, status: int) -> None:
        self.counters.add("requests", method, status)


def writes_status(controller: Controller) -> bool:
    """Whether it writes that of a Kubernetes object."""
    if controller.rows:
        return False
    return not is_builtin_group(controller.kind.group) if controller.status is None else controller.status
