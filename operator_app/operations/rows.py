"""Rows as people know them: by pk, where the rest of the operations go by namespace and name."""

from collections.abc import Collection, Iterator

from operator_app.core.controller import Controller
from operator_app.models import Pause
from operator_app.operations import keys, objects, reports
from operator_app.operations.controllers import why_closed
from operator_app.operations.errors import DoesNotExist
from operator_app.operations.inputs import ObjectFilter
from operator_app.operations.publishing import deciding
from operator_app.operations.snapshot import Snapshot
from operator_app.rows.records import SavedRecords, State
from operator_app.rows.table import PAGE
from operator_app.store.connection import Store


def address_of(snapshot: Snapshot, controller: Controller, pk: str) -> dict[str, str]:
    """Its `namespace` and `name`."""
    record = _records(controller).of([pk]).get(pk)
    if record and record.state == State.PRESENT:
        return keys.named(record.address)
    if record and record.state == State.LEFT:
        raise DoesNotExist(f"It has left the queryset of {controller.name}. Its children stay as they are.")
    cause = (
        why_closed(snapshot, snapshot.spec(controller.name)) or "It is outside the queryset, or has just been added."
    )
    raise DoesNotExist(f"{controller.name} does not know this row. {cause}")


def states_of(snapshot: Snapshot, controller: Controller, pks: Collection[str]) -> dict[str, reports.ObjectState]:
    """By pk, for those that the operator knows."""
    snapshot.need_redis()
    records = [one for one in _records(controller).of(pks).values() if one.state == State.PRESENT]
    by_address = {keys.shown(record.address): record.row_pk for record in records}
    if not snapshot.live(controller.name):
        return {}
    found = objects.explained(snapshot, snapshot.spec(controller.name), [record.address for record in records])
    return {by_address[f"{one.namespace}/{one.name}"]: one.state for one in found}


def pks_in_state(snapshot: Snapshot, controller: Controller, state: reports.ObjectState) -> Iterator[str]:
    cursor: str | None = ""
    while cursor is not None:
        page = objects.list_keys(snapshot, controller.name, ObjectFilter(state=state, limit=PAGE, cursor=cursor))
        yield from (one.row_pk for one in _records(controller).at(page.results) if one.state == State.PRESENT)
        cursor = page.next


def is_running(snapshot: Snapshot, controller: Controller) -> bool:
    """Otherwise a row may have changed since its state was last brought up to date."""
    spec = snapshot.spec(controller.name)
    return why_closed(snapshot, spec) is None and snapshot.has_worker(spec)


def carry_pause(store: Store, controller: str, old: str, new: str) -> None:
    """A row whose key has changed is the same primary, so it stays paused."""
    pauses = Pause.objects.filter(controller=controller)
    if pauses.filter(key=old).exists():
        with deciding(store):
            pauses.filter(key=new).delete()
            pauses.filter(key=old).update(key=new)


def _records(controller: Controller) -> SavedRecords:
    assert controller.rows
    return SavedRecords(controller.name, controller.rows.name)
