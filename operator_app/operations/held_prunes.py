"""Held prunes: listing them, summing them up, and approving them (G11)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import cast

from django.db.models import Max

from operator_app.common.tables import primary_id
from operator_app.models import AuditEntry, HeldPrune
from operator_app.operations import keys, reports, wording
from operator_app.operations.audit import Actor
from operator_app.operations.errors import DoesNotExist
from operator_app.operations.held_totals import sum_up
from operator_app.operations.inputs import HeldFilter
from operator_app.operations.publishing import deciding
from operator_app.operations.snapshot import Snapshot
from operator_app.store.holds import HoldCause


def list_held(snapshot: Snapshot, controller: str, query: HeldFilter) -> reports.Paged[reports.HeldPrune]:
    """The oldest first."""
    rows = snapshot.held.filter(controller=snapshot.spec(controller).name, pk__gt=int(query.cursor or 0))
    if query.kind:
        rows = rows.filter(kind__iexact=query.kind)
    if query.primary:
        rows = rows.filter(primary=primary_id(controller, keys.stored(query.primary)))
    found = list(rows.order_by("pk")[: query.limit + 1])
    page = found[: query.limit]
    return reports.Paged(results=[*map(_report, page)], next=str(page[-1].pk) if found[query.limit :] else None)


def newest(snapshot: Snapshot, controller: str) -> int:
    """For `approve`'s `up_to`."""
    return snapshot.held.filter(controller=controller).aggregate(newest=Max("pk"))["newest"] or 0


def of_primaries(snapshot: Snapshot, controller: str, primaries: Iterable[str]) -> dict[str, reports.HeldPrunes]:
    """By key, for those that have any."""
    if controller not in snapshot.held_prunes:
        return {}
    return sum_up(snapshot.held.filter(primary__in=[primary_id(controller, key) for key in primaries]), by="key")


def approve(
    snapshot: Snapshot,
    actor: Actor,
    controller: str,
    ids: Sequence[str] = (),
    *,
    kind: str = "",
    up_to: int | None = None,
) -> str:
    """All that are held now, unless narrowed down. `up_to` leaves out what was held after a person last looked."""
    rows = snapshot.held.filter(controller=snapshot.spec(controller).name)
    if ids:
        rows = rows.filter(token__in=ids)
    if kind:
        rows = rows.filter(kind__iexact=kind)
    if up_to is not None:
        rows = rows.filter(pk__lte=up_to)
    with deciding(snapshot.store) as version:
        found = {token: child for token, *child in rows.values_list("token", "kind", "child")}
        if missing := next((one for one in ids if one not in found), None):
            raise DoesNotExist(
                f"{controller} holds no prune with the id {missing!r}, so nothing is approved. "
                "Its hold has ended, or the revision has changed; list the held prunes again."
            )
        if not found:
            return f"{controller} holds no prune{f' of a {kind}' if kind else ''}, so nothing is approved."
        rows.update(approved_in=version)
        what = _describe([*found.values()])
        actor.record(AuditEntry.Action.APPROVE_PRUNES, controller, what[:400])
    return f"Approved: {what}. Each is deleted by the next run that returns without applying it."


def _describe(children: list[list[str]]) -> str:
    if len(children) == 1:
        kind, key = children[0]
        return f"{kind} {keys.shown(key)}"
    return wording.amounts(Counter(kind for kind, _ in children))


def _report(row: HeldPrune) -> reports.HeldPrune:
    return reports.HeldPrune(
        id=row.token,
        primary=keys.shown(row.key),
        kind=row.kind,
        **keys.named(row.child),
        cause=cast(HoldCause, row.cause),
        revision=row.revision,
        since=reports.from_milliseconds(row.since),
        until=reports.from_milliseconds(row.until) if row.until else None,
    )
