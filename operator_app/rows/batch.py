"""Changes some records, and saves them together. No two rows ever have one address."""

import time
import uuid
from collections.abc import Iterable

from operator_app.common.tables import primary_id
from operator_app.core.marks import Mark, split_key
from operator_app.core.names import ROW_UID_PREFIX
from operator_app.core.rows import RowHold
from operator_app.rows.addresses import address_of, spare_address
from operator_app.rows.records import HOLDING_ADDRESS, TRACKED_FIELDS, Records, RowRecord, State
from operator_app.rows.table import Found, RowTable


class Batch:
    def __init__(self, table: RowTable, store: Records, records: dict[str, RowRecord], found: Iterable[Found]) -> None:
        """`records` are those that may change, by pk. `found` are the rows that will be placed."""
        self.records = records
        self.freed: set[str] = set()  # Rows that want one of these addresses need another look.
        self._table = table
        self._store = store
        self._before = {pk: _tracked(record) for pk, record in records.items()}
        self._dropped: list[RowRecord] = []
        self._moves: list[tuple[str, str]] = []
        addresses = {address_of(row.namespace, row.key) for row in found}
        for record in records.values():
            addresses |= {record.address, address_of(record.namespace, record.key)}
        self._holders = {one.address: records.get(one.row_pk, one) for one in store.at(addresses)}

    def place(self, pk: str, row: Found) -> None:
        """The row is in the queryset."""
        if pk in self.records and self.records[pk].state in (State.CLEANED, State.GONE):
            self.drop(pk)  # A new row has its pk.
        record = self.records.get(pk) or self._add(pk, ROW_UID_PREFIX + uuid.uuid4().hex)
        address, wanted, problem = address_of(row.namespace, row.key), "", row.problem
        if problem:
            keeps_address = record.state == State.PRESENT and record.key
            address = record.address if keeps_address else spare_address(row.namespace, pk, record.uid)
        elif (holder := self._holders.get(address, record)) is not record:
            # It gives up its own address meanwhile, so that two rows can swap keys.
            wanted, address = self._id(address), spare_address(row.namespace, row.key, record.uid)
            if holder.state == State.PRESENT:
                problem = f"The row with the pk {holder.row_pk} has the key {row.key!r} too; change one of them."
        else:
            record.namespace, record.key = row.namespace, row.key
        self._set(record, State.PRESENT, address)
        record.wanted_id, record.problem = wanted, problem

    def leave(self, pk: str) -> None:
        self._set(self.records[pk], State.LEFT)

    def delete(self, pk: str, hold: RowHold | None) -> None:
        record = self.records[pk]
        if not record.key:  # It has never run.
            return self.drop(pk)
        address = address_of(record.namespace, record.key)
        if self._holders.get(address, record) is not record:
            # Its `cleanup` would be given the key of a row that is in use.
            address, hold = spare_address(record.namespace, record.key, record.uid), "reused"
        self._set(record, State.DELETED, address)
        record.hold, record.vanished_at = hold or "", time.time()
        self.freed.add(address)

    def retire(self, pk: str) -> None:
        """The row is cleaned up."""
        record = self.records[pk]
        if record.has_vanished_lately:
            self._release(record)
            record.state = State.GONE
        else:
            self.drop(pk)

    def drop(self, pk: str) -> None:
        self._release(self.records[pk])
        self._dropped.append(self.records.pop(pk))
        del self._before[pk]

    def add_unrecorded(self, mark: Mark) -> None:
        """Stand in for the row that a child names, so that its deletion can be held and approved."""
        record, (namespace, name) = self._add(mark.uid, mark.uid), split_key(mark.primary)
        self._set(record, State.DELETED, spare_address(namespace, name, mark.uid))
        record.hold = "unrecorded"

    def save(self) -> None:
        changed = [record for pk, record in self.records.items() if _tracked(record) != self._before.get(pk)]
        self._store.save(changed, self._dropped, self._moves)

    def _add(self, pk: str, uid: str) -> RowRecord:
        table = self._table
        record = RowRecord(controller=table.controller, model=table.rows.name, row_pk=pk, row_id=self._id(pk), uid=uid)
        self.records[pk] = record
        return record

    def _set(self, record: RowRecord, state: State, address: str = "") -> None:
        old, address = record.address, address or record.address
        if old and old != address and self._holders.get(old, record) is record:
            self._moves.append((old, address))
        if old != address or state not in HOLDING_ADDRESS:
            self._release(record)
        if state in HOLDING_ADDRESS:
            self._holders[address] = record
        record.state, record.address, record.address_id = state, address, self._id(address)
        record.wanted_id, record.problem, record.hold, record.vanished_at = "", "", "", None

    def _release(self, record: RowRecord) -> None:
        if self._holders.get(record.address) is record:
            del self._holders[record.address]
            self.freed.add(record.address)

    def _id(self, text: str) -> str:
        return primary_id(self._table.controller, text)


def _tracked(record: RowRecord) -> list[object]:
    return [getattr(record, name) for name in TRACKED_FIELDS]
