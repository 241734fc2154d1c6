"""A worker's Writer: the API server, and SQL for a row, behind the gateway."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from operator_app.core import names
from operator_app.core.marks import split_key
from operator_app.core.values import Manifest, Propagation
from operator_app.kube.resource import Resource
from operator_app.kube.written import Written
from operator_app.manager import Manager
from operator_app.reconcile.interfaces import Target
from operator_app.rows.runs import RowWriter, pk_of
from operator_app.rows.table import RowTable
from operator_app.store import rows
from operator_app.store.claims import Guards
from operator_app.worker.gateway import Gateway

EVENT = Resource("v1", "Event", "events", True, False, False)


class ApiWriter:
    """`reconcile.interfaces.Writer` says what each method does."""

    def __init__(self, manager: Manager, gateway: Gateway) -> None:
        self._client = manager.client
        self._gateway = gateway
        self._claim = gateway.session.claim
        self._controller = manager.controllers[self._claim.controller]
        self._primaries = manager.build.specs[self._claim.controller].sources[0]
        self._field_manager = names.field_manager(self._claim.controller)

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

    def change_row_status(self, change: Callable[[Manifest], Manifest]) -> None:
        def with_lease(status: Manifest) -> Manifest:
            self._gateway.require_lease()  # Only now, since the wait for the row's lock can be long.
            return change(status)

        with self._row() as row:
            row.change_status(with_lease)

    def approve_row_deletion(self) -> None:
        self._gateway.require_lease()
        with self._row() as row:
            row.approve_deletion()

    def release_row(self) -> None:
        self._gateway.require_no_stop(self._primaries, self._claim.key)
        with self._row() as row:
            row.release()

    def may_prune_unprompted(self) -> bool:
        prune = self._controller.prune
        return prune.limit is None or self._gateway.session.admit_prune(prune.limit, prune.per)

    def post_event(self, namespace: str, event: Manifest) -> None:
        self._gateway.post_event(partial(self._client.create, EVENT, namespace, event, manager=self._field_manager))

    def is_first_to_warn(self, subjects: Iterable[str]) -> bool:
        return self._gateway.session.is_first_to_warn(subjects)

    @contextmanager
    def _row(self) -> Iterator[RowWriter]:
        """An informer that had not seen a status could not tell if someone put the earlier one back."""
        assert self._claim.primary
        yield RowWriter(RowTable(self._controller), self._claim.primary)
        rows.hint(self._gateway.session.store, self._claim.controller, [pk_of(self._claim.primary)])
