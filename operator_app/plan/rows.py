"""A controller's rows as an informer would record them now. The records are changed in memory only."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from copy import copy

from operator_app.common.tables import primary_id
from operator_app.core.controller import Controller
from operator_app.core.marks import Mark
from operator_app.core.rows import Row
from operator_app.rows.records import HOLDING_ADDRESS, RowRecord, SavedRecords, State
from operator_app.rows.runs import read_row
from operator_app.rows.table import RowTable
from operator_app.rows.tracker import Tracker
from operator_app.store.entries import Entry


class PlannedRows:
    def __init__(self, controller: Controller, marks: Collection[Mark]) -> None:
        """`marks` are those of the children that a deletion would take along."""
        self._table = RowTable(controller)
        self._records = _UnsavedRecords(controller.name, SavedRecords(controller.name, self._table.rows.name).all)
        tracker = Tracker(self._table, self._records)
        for _ in tracker.scan():
            pass
        tracker.add_unrecorded(marks)
        self.entries = {entry.key: entry for entry in tracker.take_changes().stored}
        self.moves = self._records.moves

    def read(self, primary: Entry) -> Row:
        return read_row(self._table, self._records, primary)


class _UnsavedRecords:
    """`rows.records.Records` says what each method does."""

    def __init__(self, controller: str, saved: Iterable[RowRecord]) -> None:
        self.moves: list[tuple[str, str]] = []
        self._controller = controller
        self._all: dict[str, RowRecord] = {}
        # No pk is ever removed from it, so readers check what they find.
        self._by_address: defaultdict[str, set[str]] = defaultdict(set)
        self._uids: set[str] = set()
        self.save([*saved], (), ())

    def of(self, pks: Collection[str]) -> dict[str, RowRecord]:
        return {pk: copy(self._all[pk]) for pk in pks if pk in self._all}

    def at(self, addresses: Collection[str]) -> Iterable[RowRecord]:
        records = self.of({pk for address in addresses for pk in self._by_address.get(address, ())}).values()
        return [one for one in records if one.address in addresses and one.state in HOLDING_ADDRESS]

    def wanting(self, addresses: Collection[str]) -> list[str]:
        ids = {primary_id(self._controller, address) for address in addresses}
        return [pk for pk, record in self._all.items() if record.wanted_id in ids]

    def identities(self) -> Iterable[tuple[str, str, str]]:
        return [(pk, record.uid, record.state) for pk, record in self._all.items()]

    def recorded_uids(self, uids: Collection[str]) -> set[str]:
        return self._uids.intersection(uids)

    def count_vanished(self) -> int:
        return sum(record.has_vanished_lately for record in self._all.values())

    def hold_vanished(self) -> None:
        for record in self._all.values():
            if record.has_vanished_lately and record.state == State.DELETED:
                record.hold = record.hold or "vanished"

    def save(
        self, changed: Sequence[RowRecord], dropped: Sequence[RowRecord], moves: Sequence[tuple[str, str]]
    ) -> None:
        for record in dropped:
            self._uids.discard(self._all.pop(record.row_pk).uid)
        for record in changed:
            self._all[record.row_pk] = record
            self._by_address[record.address].add(record.row_pk)
            self._uids.add(record.uid)
        self.moves += moves
