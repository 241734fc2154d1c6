"""A worker's Writer: the API server, behind the gateway."""

from collections.abc import Iterable
from functools import partial

from operator_app.core import names
from operator_app.core.marks import split_key
from operator_app.core.values import Manifest, Propagation
from operator_app.kube.resource import Resource
from operator_app.kube.written import Written
from operator_app.manager import Manager
from operator_app.reconcile.interfaces import Target
from operator_app.store.claims import Guards
from operator_app.worker.gateway import Gateway

EVENT = Resource("v1", "Event", "events", True, False, False)


class ApiWriter:
    """`reconcile.interfaces.Writer` says what each method does."""

    def __init__(self, manager: Manager, gateway: Gateway) -> None:
        self._client = manager.client
        self._gateway = gateway
        self._prune = manager.controllers[gateway.session.claim.controller].prune
        self._field_manager = names.field_manager(gateway.session.claim.controller)

    def apply(self, target: Target, manifest: Manifest, guards: Guards) -> Written:
        source, resource, key = target
        send = partial(
            self._client.apply, resource, *split_key(key), manifest, manager=self._field_manager, strict=True
        )
        return self._gateway.write(send, source, key, guards, announce=True)

    def create(self, target: Target, manifest: Manifest, guards: Guards) -> Written:
        source, resource, key = target
        send = partial(
            self._client.create, resource, split_key(key)[0], manifest, manager=self._field_manager, strict=True
        )
        return self._gateway.write(send, source, key, guards, announce=True)

    def try_create(self, target: Target, manifest: Manifest) -> None:
        create = partial(self._client.create, manager=self._field_manager, strict=True, dry_run=True)
        self._gateway.read(partial(create, target.resource, split_key(target.key)[0], manifest))

    def patch(self, target: Target, patch: Manifest, guards: Guards, *, status: bool, strict: bool) -> Written:
        source, resource, key = target
        send = partial(
            self._client.merge_patch,
            resource,
            *split_key(key),
            patch,
            manager=self._field_manager,
            subresource="status" if status and resource.has_status else None,
            strict=strict,
        )
        return self._gateway.write(send, source, key, guards, announce=not status)

    def delete(
        self, target: Target, uid: str, version: str | None, propagation: Propagation, guards: Guards
    ) -> Manifest:
        source, resource, key = target
        send = partial(
            self._client.delete, resource, *split_key(key), uid=uid, resource_version=version, propagation=propagation
        )
        return self._gateway.write(send, source, key, guards, announce=False)

    def may_prune_unprompted(self) -> bool:
        prune = self._prune
        return prune.limit is None or self._gateway.session.admit_prune(prune.limit, prune.per)

    def post_event(self, namespace: str, event: Manifest) -> None:
        self._gateway.post_event(partial(self._client.create, EVENT, namespace, event, manager=self._field_manager))

    def is_first_to_warn(self, subjects: Iterable[str]) -> bool:
        return self._gateway.session.is_first_to_warn(subjects)
