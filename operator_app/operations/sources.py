"""A controller's sources: how they stand, their switches and write holds (G8), and their caches."""

from operator_app.models import AuditEntry, SourceSwitch, WriteHold
from operator_app.operations import keys, reports, wording
from operator_app.operations.audit import Actor
from operator_app.operations.errors import DoesNotExist, InvalidInput, WrongState
from operator_app.operations.inputs import Search, Switch
from operator_app.operations.publishing import deciding
from operator_app.operations.snapshot import Snapshot, decision
from operator_app.store import decisions, views
from operator_app.store.costs import Costs
from operator_app.store.specs import NAMESPACE_SOURCE, ControllerSpec, SourceRef

TOLERATED_LAG = 5.0


def list_sources(snapshot: Snapshot, controller: str) -> list[reports.SourceReport]:
    """The primary one first."""
    return [get_source(snapshot, controller, name) for name in snapshot.source_refs(controller)]


def get_source(snapshot: Snapshot, controller: str, source: str) -> reports.SourceReport:
    ref = snapshot.source_ref(controller, source)
    return describe_source(snapshot, _spec_with(snapshot, controller, ref), ref)


def describe_source(snapshot: Snapshot, spec: ControllerSpec, ref: SourceRef) -> reports.SourceReport:
    """As it stands for that revision of the controller."""
    live, costs = snapshot.overview.source(ref), snapshot.costs.get(ref.id, Costs())
    stored = live.stored
    state, error = state_and_error(snapshot, spec, ref)
    lag = live.lag if ref.type == "each" and state != "disabled" and live.held else None
    is_lagging = lag is not None and lag > max(float(stored.every or 0), TOLERATED_LAG)
    if is_lagging and state == "synced":
        error = (
            f"Its polling is {wording.duration(live.lag)} behind, so runs may miss changes for that long; "
            "raise its concurrency or its period, or make its fetch faster."
        )
    hold = None if ref is spec.sources[0] else snapshot.write_holds.get((spec.name, ref.name))
    return reports.SourceReport(
        controller=spec.name,
        name=ref.name,
        type=ref.type,
        role=_role(spec, ref),
        on_demand=ref.on_demand,
        selector=ref.selector,
        fields=ref.fields,
        only=list(ref.only),
        enabled=snapshot.is_enabled(spec, ref),
        synced=state == "synced",
        state=state,
        error=error,
        objects=live.objects,
        bytes=costs.bytes,
        events_per_minute=costs.events,
        woke_per_minute=costs.woke,
        watermarks={
            name or reports.NO_NAMESPACE: scope.watermark
            for name, scope in sorted(stored.by_scope.items())
            if scope.watermark and ref.type == "kind"
        },
        holder=stored.holder if live.held else None,
        last_contact=reports.from_milliseconds(stored.contact_at) if stored.contact_at else None,
        lag_seconds=lag,
        lagging=is_lagging,
        switched=decision(snapshot.switches.get((spec.name, ref.name))),
        writes=hold is None,
        writes_held=decision(hold),
    )


def update(snapshot: Snapshot, actor: Actor, controller: str, source: str, wanted: Switch) -> None:
    if wanted.enabled is None and wanted.writes is None:
        raise InvalidInput({"enabled": ["This field is required, unless writes is given."]})
    # First, because it may be refused, and because switching on starts runs that have to see the hold.
    if wanted.writes is not None:
        set_writes(snapshot, actor, controller, source, allowed=wanted.writes)
    if wanted.enabled is not None:
        switch(snapshot, actor, controller, source, enabled=wanted.enabled)


def switch(snapshot: Snapshot, actor: Actor, controller: str, source: str, *, enabled: bool) -> str:
    snapshot.source_ref(controller, source)
    if not enabled:
        _refuse_namespace_source(controller, source)
    position = f"switched {'on' if enabled else 'off'} for {controller}"
    with deciding(snapshot.store):
        earlier = SourceSwitch.objects.filter(controller=controller, source=source).first()
        if enabled == (earlier is None or earlier.enabled):
            return wording.already(f"{source} is already {position}", decision(earlier))
        SourceSwitch.objects.update_or_create(
            controller=controller, source=source, defaults={"enabled": enabled, **actor.signature}
        )
        actor.record(AuditEntry.Action.SWITCH_ON if enabled else AuditEntry.Action.SWITCH_OFF, controller, source)
    return f"{source} is {position}."


def set_writes(snapshot: Snapshot, actor: Actor, controller: str, source: str, *, allowed: bool) -> str:
    ref = snapshot.source_ref(controller, source)
    if not allowed:
        _refuse_namespace_source(controller, source)
    if not allowed and not ref.has_objects:
        raise WrongState(f"{source} is not a kind, so runs never write it; switch it off to ignore its changes.")
    if not allowed and ref is snapshot.spec(controller).sources[0]:
        raise WrongState(
            f"{source} is the primary source of {controller}, and runs have to write its status and finalizers; "
            "pause the objects, or switch the source off."
        )
    position = f"{'allowed' if allowed else 'held'} for {controller}"
    with deciding(snapshot.store):
        earlier = WriteHold.objects.filter(controller=controller, source=source).first()
        if allowed == (earlier is None):
            return wording.already(f"Writes to {source} are already {position}", decision(earlier))
        if earlier:
            earlier.delete()
        else:
            WriteHold.objects.create(controller=controller, source=source, **actor.signature)
        actor.record(AuditEntry.Action.ALLOW_WRITES if allowed else AuditEntry.Action.HOLD_WRITES, controller, source)
    return f"Writes to {source} are {position}."


def relist(snapshot: Snapshot, actor: Actor, controller: str, source: str) -> str:
    """List a kind afresh, or poll an external source now."""
    ref = snapshot.source_ref(controller, source)
    if ref.type == "inbound":
        raise WrongState(f"{source} is pushed to the operator, so there is nothing to list; push its values again.")
    snapshot.need_redis()
    if snapshot.is_off(_spec_with(snapshot, controller, ref), ref):
        raise WrongState(f"{source} is switched off for {controller}; switch it on, which lists it.")
    request = decisions.request_relist if ref.has_objects else decisions.request_refresh
    if not (snapshot.live(controller) and request(snapshot.store, ref.id)):
        raise WrongState(f"No informer has taken up {source}; start one, which lists it.")
    actor.record(AuditEntry.Action.RELIST, controller, source)
    report, verb = get_source(snapshot, controller, source), "listed" if ref.has_objects else "polled"
    if not report.holder:
        return f"{source} is not {verb} now, because no informer holds it. That happens once one does."
    if report.state == "absent":
        return f"{source} is not {verb} now, because the cluster does not serve it. That happens once it does."
    if report.state == "idle":
        return f"{source} is not {verb} now, because no object needs it. That happens once one does."
    return f"{source} will be {verb} again now."


def list_cache(snapshot: Snapshot, controller: str, source: str, query: Search) -> reports.Paged[reports.CacheKey]:
    ref = snapshot.source_ref(controller, source)
    snapshot.need_redis()
    stored, shown = (keys.stored, keys.shown) if ref.has_objects else (str, str)
    window = views.Window(query.limit + 1, after=query.cursor, search=stored(query.search))
    found = views.cached_keys(snapshot.store, ref, window) if snapshot.live(controller) else []
    page = reports.paginate(found, query.limit, str)
    return reports.Paged(results=[reports.CacheKey(key=shown(key)) for key in page.results], next=page.next)


def get_cached(snapshot: Snapshot, controller: str, source: str, key: str) -> reports.CacheEntry:
    ref = snapshot.source_ref(controller, source)
    snapshot.need_redis()
    stored = keys.stored(key) if ref.has_objects else key
    value = views.cached(snapshot.store, ref, stored) if snapshot.live(controller) else None
    if value is None:
        raise DoesNotExist(f"The cache of {source} holds nothing under {key!r}.")
    return reports.CacheEntry(key=key, value=value)


def _spec_with(snapshot: Snapshot, controller: str, ref: SourceRef) -> ControllerSpec:
    spec, candidate = snapshot.spec(controller), snapshot.candidate(controller)
    return candidate if candidate and ref not in spec.sources else spec


def state_and_error(
    snapshot: Snapshot, spec: ControllerSpec, ref: SourceRef, namespace: str = ""
) -> tuple[reports.SourceState, str | None]:
    """In a namespace, or by default in all of the controller's."""
    if snapshot.is_off(spec, ref):
        return "disabled", None
    if snapshot.outage:
        return "failing", str(snapshot.outage)
    return snapshot.overview.readiness(spec, ref, namespace)


def _role(spec: ControllerSpec, ref: SourceRef) -> reports.SourceRole:
    if ref.name == NAMESPACE_SOURCE:
        return "namespaces"
    return "primary" if ref is spec.sources[0] else "owned" if ref.owned else "used"


def _refuse_namespace_source(controller: str, source: str) -> None:
    if source == NAMESPACE_SOURCE:
        raise WrongState(
            f"{source} only tells {controller} which namespaces to watch; switch one of those off instead."
        )
