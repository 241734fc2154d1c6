"""Sums up a plan's writes into one change for each object."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from operator_app.core import names
from operator_app.core.marks import split_key
from operator_app.core.values import Manifest
from operator_app.plan import diffs
from operator_app.plan.inventory import Objects, Version
from operator_app.plan.masking import Masks
from operator_app.plan.merging import applied
from operator_app.plan.report import Action, Change
from operator_app.plan.wakes import Primary


@dataclass
class _Writes:
    """All those to one object."""

    writers: list[Primary] = field(default_factory=list)  # The first is the one that the change names.
    after: Version | None = None
    deleted_uids: set[str] = field(default_factory=set)
    approximate: str = ""
    sets_status: bool = False
    is_held: bool = False


class Ledger:
    def __init__(self, masks: Masks) -> None:
        self._masks = masks
        self._writes: defaultdict[tuple[Objects, str], _Writes] = defaultdict(_Writes)
        self._held: dict[Primary, list[tuple[Objects, str]]] = {}

    def note_write(
        self, writer: Primary, objects: Objects, key: str, after: Manifest, approximate: str, sets_status: bool
    ) -> None:
        writes = self._writes[objects, key]
        writes.writers.append(writer)
        writes.after = Version.of(after)
        writes.approximate = writes.approximate or approximate
        writes.sets_status |= sets_status

    def note_delete(self, writer: Primary, objects: Objects, key: str) -> None:
        writes, deleted = self._writes[objects, key], objects.known(key)
        assert deleted
        writes.writers.insert(0, writer)
        writes.after = None
        writes.deleted_uids.add(deleted.entry().head.uid)

    def note_held(self, primary: Primary, children: list[tuple[Objects, str]]) -> None:
        """In place of what an earlier run of that primary left held."""
        self._held[primary] = children

    def note_held_replacement(self, objects: Objects, key: str) -> None:
        self._writes[objects, key].is_held = True

    def changes(self) -> Iterator[Change]:
        for (objects, key), writes in self._writes.items():
            if change := self._sum(objects, key, writes):
                yield change
        for primary, children in self._held.items():
            for objects, key in children:
                if (child := objects.known(key)) and not child.entry().head.deleting:
                    fields, lines = diffs.of_delete(child.manifest(), self._masks.around([key, primary.key]))
                    yield Change(*primary, "delete", objects.resource.kind, key, fields, lines, held=True)

    def _sum(self, objects: Objects, key: str, writes: _Writes) -> Change | None:
        writer, kind, live = writes.writers[0], objects.resource.kind, objects.live.get(key)
        before = live.manifest() if live else None
        after = writes.after.manifest() if writes.after else None
        if after and after["metadata"]["uid"] in writes.deleted_uids:
            after = None  # It only waits for its finalizers.
        mask = self._masks.around([key, *(one.key for one in writes.writers)])
        if after is None:
            return (
                Change(*writer, "delete", kind, key, *diffs.of_delete(before, mask), writes.is_held) if before else None
            )
        action: Action = "update"
        if before is None:
            action = "create"
            if prefix := after["metadata"].get("generateName"):
                key = f"{split_key(key)[0]}/{prefix}*"
        elif before["metadata"]["uid"] != after["metadata"]["uid"]:
            # The new object has no defaults yet. Those of the old one must not look removed.
            action, after = "replace", applied(before, after, names.field_manager(writer.controller))
        fields, lines = diffs.of_write(before, after, mask, with_status=writes.sets_status)
        if action == "update" and not fields:
            return None
        return Change(*writer, action, kind, key, fields, lines, writes.is_held, writes.approximate)
