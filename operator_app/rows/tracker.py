"""Keeps the records in step with the table, and works out what that changes in the cache.

A row is recorded before it enters the cache, and so before its first run. It counts as deleted only if it has a record
and the table lacks its pk.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from operator_app.core import names
from operator_app.core.marks import Mark, split_key
from operator_app.core.rows import MAX_VANISHED, ROW, RowHold
from operator_app.core.values import NAMESPACE_NAME, Manifest
from operator_app.reconcile.documents import is_same
from operator_app.rows.batch import Batch
from operator_app.rows.records import EXISTING, HOLDING_ADDRESS, Records, RowRecord, State
from operator_app.rows.table import PAGE, Found, RowTable
from operator_app.store.entries import Entry, pack

_UID = re.compile(names.ROW_UID_PREFIX + "[0-9a-f]{32}")


@dataclass(slots=True)
class _Known:
    uid: str
    exists: bool
    fingerprint: int | None = None  # While a scan finds the same, nothing is to be done.
    status_edits: int = 0
    cached: tuple[str, str] | None = None  # Its address and content in the cache.


class Changes(NamedTuple):
    removed: list[str]  # Addresses. They go first, since another row may have taken one.
    stored: list[Entry]


class Tracker:
    def __init__(self, table: RowTable, records: Records) -> None:
        self.cached = 0  # How many rows the changes so far leave in the cache.
        self._table = table
        self._records = records
        self._known = {pk: _Known(uid, state in EXISTING) for pk, uid, state in records.identities()}
        self._entries: dict[str, Entry | None] = {}  # By pk, those that were looked at since `take_changes`.
        self._freed: set[str] = set()

    def follow(self, changed: Collection[str], deleted: Collection[str]) -> bool:
        """Returns whether a scan is needed: a row has gone missing with no signal, so others may have too."""
        missing = {pk for page in _pages({*changed, *deleted}) for pk in self._look_at(page)}
        is_explained = missing.issubset(deleted)
        if is_explained:
            self._delete(missing, None)
        return not is_explained

    def scan(self) -> Iterator[None]:
        """Look at every row. It yields after each page."""
        existed, seen, missing = {pk for pk, known in self._known.items() if known.exists}, set[str](), set[str]()
        for pks in self._table.pages():
            found = self._table.load(pks)
            self._look_at([pk for pk, row in found.items() if not self._is_unchanged(pk, row)])
            seen.update(found)
            yield
        for pks in _pages(self._known.keys() - seen):
            missing.update(self._look_at(pks))
            yield
        if missing:
            known = {pk for pk in existed if pk in self._known and self._known[pk].exists}
            # Asked again, since the table may have been emptied after the first pages were read.
            is_any_left = any(self._table.existing(pks) for pks in _pages(known - missing))
            self._delete(missing, "emptied" if len(known) > 1 and not is_any_left else None)

    def uids(self) -> set[str]:
        return {known.uid for known in self._known.values()}

    def add_unrecorded(self, marks: Collection[Mark]) -> None:
        """For the children whose rows have no record."""
        strangers = {mark.uid: mark for mark in marks if _is_well_formed(mark)}
        for page in _pages(strangers):
            batch = Batch(self._table, self._records, {}, ())
            unrecorded = {*page} - self._records.recorded_uids(page)
            for uid in unrecorded:
                batch.add_unrecorded(strangers[uid])
            self._save(batch, unrecorded, {})

    def take_changes(self) -> Changes:
        while self._freed:
            freed, self._freed = self._freed, set()
            for pks in _pages([pk for page in _pages(freed) for pk in self._records.wanting(page)]):
                self._look_at(pks)
        changes, entries, self._entries = Changes([], []), self._entries, {}
        for pk, entry in entries.items():
            known = self._known[pk]
            before, known.cached = known.cached, (entry.key, entry.head.content) if entry else None
            self.cached += bool(known.cached) - bool(before)
            if before and not (entry and entry.key == before[0]):
                changes.removed.append(before[0])
            if entry and known.cached != before:
                changes.stored.append(entry)
            if not known.uid:
                del self._known[pk]
        return changes

    def _look_at(self, pks: Collection[str]) -> list[str]:
        """Returns those that have just gone missing. They stay as they are, since their number decides on a hold."""
        if not pks:
            return []
        records, found, missing = self._records.of(pks), self._table.load(pks), []
        records |= self._records.of(found.keys() - {*pks})  # A hint may spell a pk otherwise than the database does.
        absent = sorted(records.keys() - found.keys())
        existing, batch = self._table.existing(absent), Batch(self._table, self._records, records, found.values())
        for pk in absent:
            if records[pk].state in (State.CLEANED, State.GONE):
                batch.retire(pk)
            elif pk in existing:
                batch.leave(pk)
            elif records[pk].state in EXISTING:
                missing.append(pk)
        for pk, row in found.items():
            batch.place(pk, row)
        self._save(batch, {*pks, *found} - {*missing}, found)
        return missing

    def _delete(self, pks: Collection[str], hold: RowHold | None) -> None:
        if not pks:
            return
        if self._records.count_vanished() + len(pks) > MAX_VANISHED:
            self._records.hold_vanished()
            hold = hold or "vanished"
        for page in _pages(pks):
            # A scan takes a while, in which a row may have come back.
            records = self._records.of({*page} - self._table.existing(page))
            batch = Batch(self._table, self._records, records, ())
            deleted = [pk for pk, record in records.items() if record.state in EXISTING]
            for pk in deleted:
                batch.delete(pk, hold)
            self._save(batch, deleted, {})

    def _save(self, batch: Batch, pks: Iterable[str], found: dict[str, Found]) -> None:
        batch.save()
        self._freed |= batch.freed
        edited = self._with_edited_status(batch.records, found)
        for pk in pks:
            record, row = batch.records.get(pk), found.get(pk)
            known = self._known.setdefault(pk, _Known("", exists=False))
            known.uid, known.exists = (record.uid, record.state in EXISTING) if record else ("", False)
            known.status_edits += pk in edited
            known.fingerprint = _fingerprint(row) if row and pk not in edited else None
            is_cached = record and record.state in HOLDING_ADDRESS
            self._entries[pk] = _entry(record, row, known.status_edits) if record and is_cached else None

    def _with_edited_status(self, records: dict[str, RowRecord], found: dict[str, Found]) -> set[str]:
        """The rows whose status no run wrote. `save()` writes every field, and so can put an old one back."""

        def differing(records: dict[str, RowRecord]) -> set[str]:
            rows = ((pk, found.get(pk), record.status) for pk, record in records.items() if record.status is not None)
            return {pk for pk, row, status in rows if row and row.instance and not is_same(row.status, status)}

        # Read again, since a run may have written both between the two reads.
        return differing(self._records.of(differing(records))) if self._table.rows.status else set()

    def _is_unchanged(self, pk: str, row: Found) -> bool:
        return pk in self._known and self._known[pk].fingerprint == _fingerprint(row)


def placeholder(address: str) -> Entry:
    namespace, name = split_key(address)
    return pack({"apiVersion": ROW.api_version, "kind": ROW.kind, "metadata": {"namespace": namespace, "name": name}})


def _entry(record: RowRecord, row: Found | None, status_edits: int) -> Entry:
    """It has none of the row's values, so Redis learns only the pk and the key."""
    namespace, name = split_key(record.address)
    metadata = {"namespace": namespace, "name": name, "uid": record.uid, "labels": {"uid": record.uid}}
    state: Manifest = {"statusEdits": status_edits}
    if row is None:
        # To the queue, it is an object that is being deleted and waits for this controller.
        state = {"deletionTimestamp": None, "finalizers": [names.finalizer(record.controller)]}
    spec = {"pk": record.row_pk, "digest": row and row.content, "problem": record.problem, "wants": record.wanted_id}
    return pack({"apiVersion": ROW.api_version, "kind": ROW.kind, "metadata": metadata | state, "spec": spec})


def _is_well_formed(mark: Mark) -> bool:
    """Anyone can write a mark, and one that fits no record must not stop the scan."""
    namespace = split_key(mark.primary)[0]
    return bool(_UID.fullmatch(mark.uid) and (not namespace or NAMESPACE_NAME.fullmatch(namespace)))


def _fingerprint(row: Found) -> int:
    return hash((row.content, repr(row.status), row.namespace, row.key, row.problem))


def _pages(pks: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(pks)
    return (ordered[start : start + PAGE] for start in range(0, len(ordered), PAGE))
