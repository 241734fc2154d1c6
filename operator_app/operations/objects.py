"""A controller's primaries: how they stand, pausing them, and running them now."""

import json
from typing import Any

from operator_app.core.names import PAUSE_ANNOTATION
from operator_app.models import AuditEntry, Pause
from operator_app.operations import keys, reports
from operator_app.operations.audit import Actor
from operator_app.operations.controllers import rate_limit, why_shut
from operator_app.operations.errors import DoesNotExist, WrongState
from operator_app.operations.explaining import causes, explain, why_paused
from operator_app.operations.inputs import ObjectFilter, Paging
from operator_app.operations.publishing import deciding
from operator_app.operations.snapshot import Snapshot, decision
from operator_app.operations.sources import get_source
from operator_app.store import decisions, views
from operator_app.store.connection import store
from operator_app.store.specs import Plan


def list_objects(snapshot: Snapshot, controller: str, query: ObjectFilter) -> reports.Paged[reports.Object]:
    """By namespace and name."""
    plan = snapshot.plan(controller)
    snapshot.need_redis()
    if not snapshot.live(controller):
        return reports.Paged(results=[], next=None)
    prefix = keys.stored(f"{query.namespace}/") if query.namespace else ""
    window = views.Window(query.limit + 1, query.cursor, prefix, keys.stored(query.search.strip()))
    states, gated = _stored_states(snapshot.live(controller), query.state)
    page = reports.paginate(views.primary_keys(store(), controller, states, window, gated=gated), query.limit, str)
    pauses = {row.key: row for row in Pause.objects.filter(controller=controller, key__in=page.results)}
    records = views.records(store(), controller, page.results)
    found = [explain(snapshot, plan, key, record, decision(pauses.get(key))) for key, record in records.items()]
    # One may have moved on since it was listed.
    return reports.Paged(results=[one for one in found if query.state in (None, one.state)], next=page.next)


def get_object(snapshot: Snapshot, controller: str, namespace: str, name: str) -> reports.ObjectDetail:
    plan, key = snapshot.plan(controller), keys.stored_key(namespace, name)
    snapshot.need_redis()
    record = _record(snapshot, plan, key, detail=True)
    if record is None:
        raise _unknown(snapshot, plan, key)
    pause, limit = _pause(controller, key), rate_limit(snapshot, plan)
    leaked = (record["now"] - record.get("poured", 0)) / 1000 * limit.per_second
    level = round(min(max(record.get("level", 0) - leaked, 0), limit.burst), 2)
    return reports.ObjectDetail(
        **dict(explain(snapshot, plan, key, record, pause)),
        paused=pause,
        paused_by_annotation=bool(record.get("annotated")),
        failures=record.get("failures", 0),
        bucket=reports.Bucket(**dict(limit), level=level),
        children=[
            _reference(source, keys.shown(member.rpartition("\0")[2]))
            for source, members in sorted(record["children"].items())
            for member in members
        ],
        reads=[read for member in record["reads"] if (read := _read(plan, member))],
        history=[_run(plan, entry) for entry in record["history"]],
    )


def list_pauses(snapshot: Snapshot, controller: str, query: Paging) -> reports.Paged[reports.Pause]:
    """Those made here, whether or not their objects still exist."""
    snapshot.plan(controller)
    rows = Pause.objects.filter(controller=controller, key__gt=query.cursor).order_by("key")
    page = reports.paginate(list(rows.values()[: query.limit + 1]), query.limit, lambda row: row["key"])
    pauses = [
        reports.Pause(**keys.named(row["key"]), user=row["decided_by"], reason=row["reason"], at=row["decided_at"])
        for row in page.results
    ]
    return reports.Paged(results=pauses, next=page.next)


def pause(snapshot: Snapshot, actor: Actor, controller: str, namespace: str, name: str) -> str:
    plan, key = snapshot.plan(controller), keys.stored_key(namespace, name)
    # Only a synced cache can tell a mistyped name from an object that is not known yet.
    if get_source(snapshot, controller, plan.sources[0].name).synced and _record(snapshot, plan, key) is None:
        raise _unknown(snapshot, plan, key)
    with deciding():
        Pause.objects.update_or_create(controller=controller, key=key, defaults=actor.signature)
        actor.record(AuditEntry.Action.PAUSE, controller, keys.shown(key))
    return f"{keys.shown(key)} is paused."


def resume(snapshot: Snapshot, actor: Actor, controller: str, namespace: str, name: str) -> str:
    plan, key = snapshot.plan(controller), keys.stored_key(namespace, name)
    record = _record(snapshot, plan, key)
    by_annotation = f"by its annotation {PAUSE_ANNOTATION}; remove that with kubectl."
    is_annotated = record is not None and record.get("annotated")
    if _pause(controller, key) is None:
        if is_annotated:
            raise WrongState(f"{keys.shown(key)} is paused {by_annotation}")
        if record is None and not snapshot.outage:
            raise _unknown(snapshot, plan, key)
        return f"{keys.shown(key)} was not paused."
    with deciding():
        Pause.objects.filter(controller=controller, key=key).delete()
        actor.record(AuditEntry.Action.RESUME, controller, keys.shown(key))
    return f"{keys.shown(key)} is still paused {by_annotation}" if is_annotated else f"{keys.shown(key)} is resumed."


def reconcile(snapshot: Snapshot, actor: Actor, controller: str, namespace: str, name: str) -> str:
    """Skips the bucket, and ends any rest or backoff. It does not skip the gate."""
    plan, key = snapshot.plan(controller), keys.stored_key(namespace, name)
    snapshot.need_redis()
    record, paused, shut = _record(snapshot, plan, key), _pause(controller, key), why_shut(snapshot, plan, namespace)
    if snapshot.is_stopped(plan):
        raise WrongState(f"{shut} Switch it on first.")
    if record and (paused or record.get("annotated")):
        raise WrongState(
            f"{why_paused(paused, annotated=bool(record.get('annotated')))} Resume {keys.shown(key)} first."
        )
    if record is None or not decisions.request_run(store(), controller, key, actor.user):
        raise _unknown(snapshot, plan, key)
    actor.record(AuditEntry.Action.RECONCILE, controller, keys.shown(key))
    obstacle = shut or (None if snapshot.has_worker(plan) else "No worker is running.")
    return (
        f"{keys.shown(key)} is queued, but cannot run yet. {obstacle}" if obstacle else f"{keys.shown(key)} runs now."
    )


def _stored_states(live: dict[str, Any], state: str | None) -> tuple[list[str], bool | None]:
    """Where to look for primaries in a state, and if the queued ones must be told apart, which to keep."""
    if state not in ("blocked", "queued"):
        return [state] if state else list(reports.OBJECT_STATES), None
    queued, gated = live["counts"]["queued"], sum(live["gated"].values())
    wanted = gated if state == "blocked" else queued - gated
    states = ["blocked"] * (state == "blocked") + ["queued"] * (wanted > 0)
    return states, (state == "blocked" if 0 < wanted < queued else None)


def _record(snapshot: Snapshot, plan: Plan, key: str, *, detail: bool = False) -> dict[str, Any] | None:
    return views.records(store(), plan.name, [key], detail=detail).get(key) if snapshot.live(plan.name) else None


def _pause(controller: str, key: str) -> reports.Decision | None:
    return decision(Pause.objects.filter(controller=controller, key=key).first())


def _unknown(snapshot: Snapshot, plan: Plan, key: str) -> DoesNotExist:
    primary, namespace = plan.sources[0], key.partition("/")[0]
    if namespace and plan.namespaces and namespace not in plan.namespaces:
        cause = f"The operator watches only {', '.join(plan.namespaces)}; see OPERATOR_NAMESPACES."
    elif not get_source(snapshot, plan.name, primary.name).synced:
        cause = why_shut(snapshot, plan) or f"{primary.name} is not synced."
    elif primary.selector:
        cause = f"Either there is no such {primary.kind}, or it does not match the selector {primary.selector}."
    else:
        cause = f"The cluster has no such {primary.kind}."
    return DoesNotExist(f"{plan.name} knows no object {keys.shown(key)}. {cause}")


def _reference(source: str, key: str) -> reports.Reference:
    return reports.Reference(source=source, key=key, description=key)


def _read(plan: Plan, member: str) -> reports.Reference | None:
    """From a subscription, as lua/read.lua and lua/read_value.lua spell it."""
    _, index, target = member.split("\0", 2)
    use = next((use for use in plan.sources if use.id == index.partition(":")[2]), None)
    if use is None:
        return None
    if target.startswith("O"):
        return _reference(use.name, keys.shown(target[1:]) if use.type == "kind" else json.loads(target[1:]))
    description = "all values" if target else "whether it is served"
    if target.startswith("L"):
        namespace, _, selector = target[1:].split("\1", 2)
        terms = [f"{label} {test} {','.join(values)}".strip() for label, test, values in json.loads(selector)]
        description = f"all in {namespace or 'any namespace'}" + (f" where {' and '.join(terms)}" if terms else "")
    return reports.Reference(source=use.name, key=None, description=description)


def _run(plan: Plan, entry: dict[str, Any]) -> reports.Run:
    return reports.Run(
        at=reports.from_milliseconds(entry["at"]),
        seconds=round(entry.get("ms", 0) / 1000, 4),
        outcome=entry["outcome"],
        attempt=entry["attempt"],
        causes=causes(plan, entry.get("causes")),
        writes=entry.get("writes", []),
        message=entry.get("message", ""),
        traceback=entry.get("traceback", ""),
    )
