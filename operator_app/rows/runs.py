"""What a run reads and writes in SQL, for its own row."""

from collections.abc import Callable
from typing import Any, cast

from operator_app.core.errors import Superseded
from operator_app.core.rows import Row, RowHold
from operator_app.core.values import Manifest
from operator_app.reconcile.documents import is_same, with_defaults
from operator_app.rows.addresses import address_of
from operator_app.rows.records import APPROVED, Records, RowRecord, State
from operator_app.rows.table import RowTable
from operator_app.store.entries import Entry


def pk_of(primary: Entry) -> str:
    return str(primary.manifest()["spec"]["pk"])


def read_row(table: RowTable, records: Records, primary: Entry) -> Row:
    """Raises `Superseded` if the cache is behind the record, or the record is behind the table."""
    pk, state = pk_of(primary), State.DELETED if primary.head.deleting else State.PRESENT
    record = records.of([pk]).get(pk)
    if record is None or (record.uid, record.address, record.state) != (primary.head.uid, primary.key, state):
        raise Superseded("its record has changed, and an informer has yet to take that in")
    if primary.head.deleting:
        if table.existing([pk]):
            raise Superseded("the row is back")
        status = record.status or {}
        instance = table.deleted_instance(pk, record.key, status) if record.key else None
        return Row(
            instance, record.key, status, hold=None if record.hold in ("", APPROVED) else cast(RowHold, record.hold)
        )
    if (found := table.load([pk]).get(pk)) is None:
        raise Superseded("the row is deleted, or has left the queryset")
    problem = found.problem or record.problem
    # Under its old address, a row with a new key would prune its old children with no hold.
    if not (problem or record.wanted_id) and address_of(found.namespace, found.key) != record.address:
        raise Superseded("its key or namespace has changed, and an informer has yet to take that in")
    stored = found.status if table.rows.status else record.status
    is_stored = is_same(stored, record.status)
    return Row(found.instance, found.key, _status(stored, record.status), is_stored, problem, bool(record.wanted_id))


class RowWriter:
    def __init__(self, table: RowTable, primary: Entry) -> None:
        self._table = table
        self._primary = primary
        self._record = RowRecord.objects.filter(controller=table.controller, uid=primary.head.uid)

    def change_status(self, change: Callable[[Manifest], Manifest]) -> None:
        def record(status: Manifest) -> None:
            self._record.update(status=status)

        if (saved := self._record.first()) is None:
            return
        if self._table.rows.status and not self._primary.head.deleting:
            self._table.change_status(pk_of(self._primary), lambda field: change(_status(field, saved.status)), record)
        else:
            record(change(saved.status or {}))

    def approve_deletion(self) -> None:
        """The holds end with the children, and a deletion that is cut short must not need a second approval."""
        self._record.filter(state=State.DELETED).update(hold=APPROVED)

    def release(self) -> None:
        self._record.filter(state=State.DELETED).update(state=State.CLEANED)


def _status(field: Any, recorded: Manifest | None) -> Manifest:
    """Saving an instance that was loaded earlier drops what runs have added since, so the record fills that in."""
    return with_defaults(field if isinstance(field, dict) else {}, recorded or {})
