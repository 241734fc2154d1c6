"""Keeps in SQL which namespaces each controller has had, so that one that leaves unseen is still released (G14)."""

from operator_app.models import RememberedNamespace
from operator_app.operations.locking import locked
from operator_app.store.connection import Store
from operator_app.store.saved_namespaces import mark_saved, read_unsaved

PAGE = 500


def save(store: Store, database: str) -> None:
    """`database` is the identity of ours."""
    if not read_unsaved(store, database, 1)[1]:
        return
    with locked(raise_version=False):
        epoch, rows = read_unsaved(store, database, PAGE)
        for controller in {row.controller for row in rows}:
            changed = [row.namespace for row in rows if row.controller == controller]
            RememberedNamespace.objects.filter(controller=controller, namespace__in=changed).delete()
        RememberedNamespace.objects.bulk_create(
            RememberedNamespace(controller=row.controller, namespace=row.namespace, level=row.level)
            for row in rows
            if row.level is not None
        )
    mark_saved(store, database, epoch, rows)


def remembered() -> list[tuple[str, str, int]]:
    """For a new epoch."""
    with locked(raise_version=False):
        return list(RememberedNamespace.objects.values_list("controller", "namespace", "level"))
