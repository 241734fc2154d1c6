"""A controller's primaries: how they stand, pausing them, and running them now."""

from operator_app.core.names import PAUSE_ANNOTATION
from operator_app.models import AuditEntry, Pause
from operator_app.operations import held_prunes, keys, namespace_states, object_details, reports, wording
from operator_app.operations.audit import Actor
from operator_app.operations.controllers import count_objects, rate_limit, why_closed
from operator_app.operations.errors import DoesNotExist, WrongState
from operator_app.operations.explaining import explain, serving, why_paused
from operator_app.operations.inputs import ObjectFilter, Paging
from operator_app.operations.publishing import deciding
from operator_app.operations.snapshot import Snapshot, decision
from operator_app.operations.sources import get_source
from operator_app.store import decisions, views
from operator_app.store.overview import ControllerOverview
from operator_app.store.records import State
from operator_app.store.specs import ControllerSpec


def list_objects(snapshot: Snapshot, controller: str, query: ObjectFilter) -> reports.Paged[reports.Object]:
    """By namespace and name."""
    page = list_keys(snapshot, controller, query)
    found = explained(snapshot, snapshot.spec(controller), page.results)
    # One may have moved on since it was listed.
    return reports.Paged(results=[one for one in found if query.state in (None, one.state)], next=page.next)


def list_keys(snapshot: Snapshot, controller: str, query: ObjectFilter) -> reports.Paged[str]:
    """As they are stored."""
    snapshot.spec(controller)
    snapshot.need_redis()
    if not (live := snapshot.live(controller)):
        return reports.Paged(results=[], next=None)
    window = _window(query, query.limit + 1)._replace(after=query.cursor)
    states, gated = _stored_states(live, query.state)
    return reports.paginate(
        views.primary_keys(snapshot.store, controller, states, window, gated=gated), query.limit, str
    )


def list_fighting(snapshot: Snapshot, controller: str, limit: int) -> list[reports.Object]:
    fighting = snapshot.overview.fighting.get(controller, [])[:limit]
    return explained(snapshot, snapshot.spec(controller), fighting) if fighting else []


def count_matching(
    snapshot: Snapshot, controller: str, query: ObjectFilter, most: int
) -> dict[reports.ObjectState, int]:
    """By state, those in the query's namespace and search. Matches have to be looked at, so each stops at `most`."""
    counts, live = count_objects(snapshot, controller), snapshot.live(controller)
    if live and (query.namespace or query.search):
        for state in (state for state, count in counts.items() if count):
            states, gated = _stored_states(live, state)
            found = views.primary_keys(snapshot.store, controller, states, _window(query, most), gated=gated)
            counts[state] = len(found)
    return counts


def get_object(snapshot: Snapshot, controller: str, namespace: str, name: str) -> reports.ObjectDetail:
    spec, key = snapshot.spec(controller), keys.stored_key(namespace, name)
    snapshot.need_redis()
    primary = _primary(snapshot, spec, key, detail=True)
    if primary is None:
        raise _unknown(snapshot, spec, key)
    spec = serving(snapshot, spec, primary)
    pause, limit = get_pause(controller, key), rate_limit(snapshot, spec)
    leaked = (primary.now - (primary.record.bucket_at or 0)) / 1000 * limit.per_second
    level = round(min(max(primary.record.bucket_level - leaked, 0), limit.burst), 2)
    held = held_prunes.of_primaries(snapshot, controller, [key]).get(key)
    unsynced = object_details.unsynced_owned_sources(snapshot, spec)
    return reports.ObjectDetail(
        **dict(explain(snapshot, spec, key, primary, pause, held)),
        paused=pause,
        paused_by_annotation=primary.annotated,
        held_prunes=held,
        failures=primary.record.failures,
        bucket=reports.Bucket(**dict(limit), level=level),
        children=[*object_details.children(snapshot, spec, primary, unsynced)],
        unsynced_children=unsynced,
        reads=[object_details.read(subscription) for subscription in primary.reads],
        history=[object_details.run(spec, entry) for entry in primary.history],
    )


def list_pauses(snapshot: Snapshot, controller: str, query: Paging) -> reports.Paged[reports.Pause]:
    """Those made here, whether or not their objects still exist."""
    snapshot.spec(controller)
    rows = Pause.objects.filter(controller=controller, key__gt=query.cursor).order_by("key")
    page = reports.paginate(list(rows.values()[: query.limit + 1]), query.limit, lambda row: row["key"])
    pauses = [
        reports.Pause(**keys.named(row["key"]), user=row["decided_by"], reason=row["reason"], at=row["decided_at"])
        for row in page.results
    ]
    return reports.Paged(results=pauses, next=page.next)


def get_pause(controller: str, key: str) -> reports.Decision | None:
    return decision(Pause.objects.filter(controller=controller, key=key).first())


def pause(snapshot: Snapshot, actor: Actor, controller: str, namespace: str, name: str) -> str:
    spec, key = snapshot.spec(controller), keys.stored_key(namespace, name)
    # Only a synced cache can tell a mistyped name from an object that is not known yet.
    if get_source(snapshot, controller, spec.sources[0].name).synced and _primary(snapshot, spec, key) is None:
        raise _unknown(snapshot, spec, key)
    with deciding(snapshot.store):
        row, is_new = Pause.objects.get_or_create(controller=controller, key=key, defaults=actor.signature)
        if not is_new:
            return wording.already(f"{keys.shown(key)} is already paused", decision(row))
        actor.record(AuditEntry.Action.PAUSE, controller, keys.shown(key))
    return f"{keys.shown(key)} is paused."


def resume(snapshot: Snapshot, actor: Actor, controller: str, namespace: str, name: str) -> str:
    spec, key = snapshot.spec(controller), keys.stored_key(namespace, name)
    primary = _primary(snapshot, spec, key)
    by_annotation = f"by its annotation {PAUSE_ANNOTATION}; remove that with kubectl."
    is_annotated = primary is not None and primary.annotated
    if get_pause(controller, key) is None:
        if is_annotated:
            raise WrongState(f"{keys.shown(key)} is paused {by_annotation}")
        if primary is None and not snapshot.outage:
            raise _unknown(snapshot, spec, key)
        return f"{keys.shown(key)} was not paused."
    with deciding(snapshot.store):
        # Someone else may have resumed it meanwhile.
        if Pause.objects.filter(controller=controller, key=key).delete()[0]:
            actor.record(AuditEntry.Action.RESUME, controller, keys.shown(key))
    return f"{keys.shown(key)} is still paused {by_annotation}" if is_annotated else f"{keys.shown(key)} is resumed."


def reconcile(snapshot: Snapshot, actor: Actor, controller: str, namespace: str, name: str) -> str:
    """Skips the bucket, and ends any backoff. It does not skip the gate."""
    spec, key = snapshot.spec(controller), keys.stored_key(namespace, name)
    snapshot.need_redis()
    primary, paused = _primary(snapshot, spec, key), get_pause(controller, key)
    spec = serving(snapshot, spec, primary) if primary else spec
    closed = why_closed(snapshot, spec, namespace)
    if snapshot.is_stopped(spec):
        raise WrongState(f"{closed} Switch it on first.")
    if primary and (paused or primary.annotated):
        raise WrongState(f"{why_paused(paused, annotated=primary.annotated)} Resume {keys.shown(key)} first.")
    if primary is None or not decisions.request_run(snapshot.store, controller, key, actor.user):
        raise _unknown(snapshot, spec, key)
    actor.record(AuditEntry.Action.RECONCILE, controller, keys.shown(key))
    obstacle = closed or (None if snapshot.has_worker(spec) else _no_worker(snapshot, spec))
    return (
        f"{keys.shown(key)} is queued, but cannot run yet. {obstacle}" if obstacle else f"{keys.shown(key)} runs now."
    )


def explained(snapshot: Snapshot, spec: ControllerSpec, stored_keys: list[str]) -> list[reports.Object]:
    pauses = {row.key: row for row in Pause.objects.filter(controller=spec.name, key__in=stored_keys)}
    primaries = views.primaries(snapshot.store, spec, stored_keys)
    held = held_prunes.of_primaries(snapshot, spec.name, stored_keys)
    return [
        explain(snapshot, spec, key, one, decision(pauses.get(key)), held.get(key)) for key, one in primaries.items()
    ]


def _no_worker(snapshot: Snapshot, spec: ControllerSpec) -> str:
    which = f" of revision {spec.revision}" if snapshot.overview.processes_of("worker") else ""
    return f"No worker{which} is running."


def _window(query: ObjectFilter, limit: int) -> views.Window:
    prefix = keys.stored(f"{query.namespace}/") if query.namespace else ""
    return views.Window(limit, prefix=prefix, search=keys.stored(query.search))


def _stored_states(live: ControllerOverview, state: State | None) -> tuple[list[State], bool | None]:
    """Where to look for primaries in a state, and if the queued ones must be told apart, which to keep."""
    if state not in ("blocked", "queued"):
        return [state] if state else list(reports.OBJECT_STATES), None
    queued, gated = live.counts["queued"], live.gated
    wanted = gated if state == "blocked" else queued - gated
    states: list[State] = ["blocked"] if state == "blocked" else []
    if wanted > 0:
        states.append("queued")
    return states, (state == "blocked" if 0 < wanted < queued else None)


def _primary(snapshot: Snapshot, spec: ControllerSpec, key: str, *, detail: bool = False) -> views.PrimaryState | None:
    return views.primaries(snapshot.store, spec, [key], detail=detail).get(key) if snapshot.live(spec.name) else None


def _unknown(snapshot: Snapshot, spec: ControllerSpec, key: str) -> DoesNotExist:
    primary, namespace = spec.sources[0], key.partition("/")[0]
    if namespace and not namespace_states.describe(snapshot, spec, namespace).enabled:
        cause = namespace_states.why_unwatched(snapshot, spec, namespace)
    elif not get_source(snapshot, spec.name, primary.name).synced:
        cause = why_closed(snapshot, spec) or f"{primary.name} is not synced."
    elif primary.type == "rows":
        cause = f"No {primary.kind} in its queryset has that key and namespace."
    elif selectors := ",".join(filter(None, (primary.selector, primary.fields))):
        cause = f"Either there is no such {primary.kind}, or it does not match the selector {selectors}."
    else:
        cause = f"The cluster has no such {primary.kind}."
    return DoesNotExist(f"{spec.name} knows no object {keys.shown(key)}. {cause}")
