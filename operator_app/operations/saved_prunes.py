"""Keeps prune passes and held prunes in SQL, so that they outlive Redis (G11).

Runs change them in Redis. `save` copies them to SQL, where people see and approve them, and `publish` copies them back.
"""

from collections import defaultdict

from operator_app.common.tables import primary_id
from operator_app.models import FirstRevision, HeldPrune, PrunePass
from operator_app.operations.locking import locked
from operator_app.store import saved_holds
from operator_app.store.connection import Store
from operator_app.store.decisions import InForce
from operator_app.store.holds import Hold, decode_holds, encode_holds
from operator_app.store.saved_holds import PrimaryPrunes

PAGE = 200
# So that a caller is not kept for as long as runs go on making changes.
MAX_PAGES = 20


def save(store: Store, database: str) -> None:
    """`database` is the identity of ours."""
    for _ in range(MAX_PAGES):
        if not saved_holds.read_unsaved(store, database, 1).stamps:
            return
        with locked(raise_version=True):
            unsaved = saved_holds.read_unsaved(store, database, PAGE)
            for controller, revision in unsaved.first_revisions.items():
                FirstRevision.objects.update_or_create(controller=controller, defaults={"revision": revision})
            primaries = {primary_id(one.controller, one.key): one for one in unsaved.primaries}
            _save_passes(primaries)
            _save_holds(primaries)
        saved_holds.mark_saved(store, unsaved)


def publish(store: Store, seen: InForce, *, first_start: bool) -> None:
    """Give Redis the approvals that it lacks, and to a new epoch all that was saved."""
    if not seen.restored:
        with locked(raise_version=False):
            _restore(store, seen, first_start)
    approved = HeldPrune.objects.filter(approved_in__gt=(seen.version or 0) if seen.restored else 0)
    approvals = list(approved.values_list("controller", "key", "token"))
    for start in range(0, len(approvals), PAGE):
        saved_holds.approve(store, seen.epoch, approvals[start : start + PAGE])


def _save_passes(primaries: dict[str, PrimaryPrunes]) -> None:
    PrunePass.objects.filter(primary__in=primaries).delete()
    PrunePass.objects.bulk_create(
        PrunePass(primary=primary, controller=one.controller, key=one.key, passes=one.passes)
        for primary, one in primaries.items()
        if one.passes
    )


def _save_holds(primaries: dict[str, PrimaryPrunes]) -> None:
    """A hold that goes on keeps its row, and with it its approval."""
    rows = {
        hold.token: HeldPrune(primary=primary, controller=one.controller, key=one.key, **hold._asdict())
        for primary, one in primaries.items()
        for hold in decode_holds(one.holds)
    }
    ended = []
    for saved in HeldPrune.objects.filter(primary__in=primaries):
        if (row := rows.pop(saved.token, None)) is None:
            ended.append(saved.pk)
        elif row.until != saved.until:
            HeldPrune.objects.filter(pk=saved.pk).update(until=row.until)
    for start in range(0, len(ended), PAGE):
        HeldPrune.objects.filter(pk__in=ended[start : start + PAGE]).delete()
    HeldPrune.objects.bulk_create(rows.values(), batch_size=PAGE)


def _restore(store: Store, seen: InForce, first_start: bool) -> None:
    if seen.shared:
        # A release with another Redis format may have run in between, and it saves nothing here. So this is a release.
        FirstRevision.objects.update(revision="")
        PrunePass.objects.all().delete()
        HeldPrune.objects.update(last_revision="", approved_in=None)
    first_revisions = dict(FirstRevision.objects.values_list("controller", "revision"))
    passes = {(row.controller, row.key): row.passes for row in PrunePass.objects.all()}
    held = defaultdict(list)
    for controller, key, *fields in HeldPrune.objects.order_by("pk").values_list("controller", "key", *Hold._fields):
        held[controller, key].append(Hold(*fields))
    saved_holds.restore_first_revisions(store, seen.epoch, first_revisions, first_start=first_start)
    primaries = [
        PrimaryPrunes(controller, key, passes.get((controller, key), ""), encode_holds(held[controller, key]))
        for controller, key in passes.keys() | held.keys()
    ]
    for start in range(0, len(primaries), PAGE):
        saved_holds.restore_primaries(store, seen.epoch, primaries[start : start + PAGE])
