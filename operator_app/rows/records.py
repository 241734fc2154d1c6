"""The framework's record of each row. It does for a row what a finalizer does for an object: it outlives it."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from enum import StrEnum
from typing import Protocol

from django.db import models, router, transaction

from operator_app.common.tables import Table, primary_id
from operator_app.core.rows import VANISHED_PER

APPROVED = "approved"


class State(StrEnum):
    PRESENT = "present"
    LEFT = "left"  # It exists, outside the queryset.
    DELETED = "deleted"
    CLEANED = "cleaned"  # A run has called `cleanup` and deleted its children.
    GONE = "gone"  # It is out of the cache, and is kept only to count how many rows have vanished lately.


EXISTING = (State.PRESENT, State.LEFT)
HOLDING_ADDRESS = (State.PRESENT, State.DELETED, State.CLEANED)


class RowRecord(Table):
    """Runs write `status`, approve a hold, and go from deleted to cleaned. The source's holder writes all else."""

    id = models.BigAutoField(primary_key=True)
    controller = models.CharField(max_length=63)
    model = models.CharField(max_length=255)
    row_pk = models.TextField()  # For children that had no record, their uid.
    row_id = models.CharField(max_length=64, unique=True)  # The `primary_id` of the pk.
    # Random, so that another database's row with the same pk does not own this one's children.
    uid = models.CharField(max_length=64, db_index=True)
    state = models.CharField(max_length=16)
    # The last ones under which it could run. The key is empty if it never could.
    namespace = models.CharField(max_length=63, blank=True)
    key = models.TextField(blank=True)
    address = models.TextField()
    address_id = models.CharField(max_length=64, db_index=True)
    wanted_id = models.CharField(max_length=64, blank=True, db_index=True)  # Its address, while another row has that.
    problem = models.TextField(blank=True)
    status = models.JSONField(null=True)
    hold = models.CharField(max_length=16, blank=True)  # A `RowHold`, or `APPROVED`.
    vanished_at = models.FloatField(null=True, db_index=True)

    class Meta:
        app_label = "operator_app"
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.controller}: {self.address}"

    @property
    def has_vanished_lately(self) -> bool:
        return (self.vanished_at or 0) > time.time() - VANISHED_PER


TRACKED_FIELDS = (
    *("uid", "state", "namespace", "key", "address", "address_id", "wanted_id", "problem", "hold", "vanished_at"),
)


class Records(Protocol):
    """Those of one controller. A plan has its own, in memory."""

    def of(self, pks: Collection[str]) -> dict[str, RowRecord]: ...

    def at(self, addresses: Collection[str]) -> Iterable[RowRecord]:
        """Those that hold one of these addresses."""

    def wanting(self, addresses: Collection[str]) -> list[str]:
        """The pks of the rows that wait for one of these."""

    def identities(self) -> Iterable[tuple[str, str, str]]:
        """The pk, uid and state of all."""

    def recorded_uids(self, uids: Collection[str]) -> set[str]: ...

    def count_vanished(self) -> int: ...

    def hold_vanished(self) -> None:
        """Hold the deletion of each row that has vanished lately and is not cleaned up yet."""

    def save(
        self, changed: Sequence[RowRecord], dropped: Sequence[RowRecord], moves: Sequence[tuple[str, str]]
    ) -> None:
        """In one step. Each move is an old address and a new one."""


class SavedRecords:
    """`Records` says what each method does."""

    def __init__(self, controller: str, model: str, on_move: Callable[[str, str], object] = lambda *_: None) -> None:
        self.all = RowRecord.objects.filter(controller=controller, model=model)
        self._controller = controller
        self._model = model
        self._on_move = on_move

    def of(self, pks: Collection[str]) -> dict[str, RowRecord]:
        return {record.row_pk: record for record in self.all.filter(row_id__in=self._ids(pks))}

    def at(self, addresses: Collection[str]) -> Iterable[RowRecord]:
        return self.all.filter(address_id__in=self._ids(addresses), state__in=HOLDING_ADDRESS)

    def wanting(self, addresses: Collection[str]) -> list[str]:
        return list(self.all.filter(wanted_id__in=self._ids(addresses)).values_list("row_pk", flat=True))

    def identities(self) -> Iterable[tuple[str, str, str]]:
        # The pks of an earlier model say nothing about this one's table. Their children count as having no record.
        RowRecord.objects.filter(controller=self._controller).exclude(model=self._model).delete()
        return self.all.values_list("row_pk", "uid", "state")

    def recorded_uids(self, uids: Collection[str]) -> set[str]:
        return set(self.all.filter(uid__in=uids).values_list("uid", flat=True))

    def count_vanished(self) -> int:
        return self._vanished().count()

    def hold_vanished(self) -> None:
        self._vanished().filter(state=State.DELETED, hold="").update(hold="vanished")

    def save(
        self, changed: Sequence[RowRecord], dropped: Sequence[RowRecord], moves: Sequence[tuple[str, str]]
    ) -> None:
        if not (changed or dropped):
            return
        with transaction.atomic(using=router.db_for_write(RowRecord)):
            self.all.filter(id__in=[record.id for record in dropped]).delete()
            for record in (record for record in changed if record.id):
                self.all.filter(id=record.id).update(**{name: getattr(record, name) for name in TRACKED_FIELDS})
            RowRecord.objects.bulk_create(record for record in changed if not record.id)
            for old, new in moves:
                self._on_move(old, new)

    def _vanished(self) -> models.QuerySet[RowRecord]:
        return self.all.filter(vanished_at__gt=time.time() - VANISHED_PER)

    def _ids(self, texts: Iterable[str]) -> list[str]:
        return [primary_id(self._controller, text) for text in texts]
