"""Controllers: their gates, and their rate limits."""

from operator_app.models import AuditEntry, RateLimit
from operator_app.operations import namespace_states, reports, rollouts, wording
from operator_app.operations.audit import Actor
from operator_app.operations.errors import WrongState
from operator_app.operations.inputs import NewRate
from operator_app.operations.publishing import deciding
from operator_app.operations.snapshot import Snapshot, decision
from operator_app.operations.sources import get_source, list_sources, state_and_error
from operator_app.store import decisions
from operator_app.store.overview import ControllerOverview
from operator_app.store.specs import ControllerSpec

_BAD_STATES: tuple[reports.ObjectState, ...] = ("stalled", "retrying")
_WARNING_STATES: tuple[reports.ObjectState, ...] = ("blocked", "throttled", "paused")
_UNSYNCED = {"failing": "is failing", "absent": "is absent"}
_NAMESPACE_TROUBLES = {"failing": "failing", "leaving": "not released", "disabled": "switched off"}


def list_controllers(snapshot: Snapshot) -> list[reports.Controller]:
    return [get_controller(snapshot, name) for name in snapshot.specs]


def get_controller(snapshot: Snapshot, controller: str) -> reports.Controller:
    spec, live = snapshot.spec(controller), snapshot.live(controller)
    blocked_by = blockers(snapshot, spec)
    counts = None if snapshot.outage else count_objects(snapshot, controller)
    health, why = _verdict(snapshot, spec, counts or {})
    if held := snapshot.held_prunes.get(controller):
        health, why = "warning" if health == "ok" else health, f"{wording.held(held)} {why}"
    if rollout := rollouts.current(snapshot, controller):
        health, why = min(health, rollout.health, key=reports.HEALTHS.index), f"{rollout.why} {why}"
    oldest = live and live.oldest_queued_at
    return reports.Controller(
        name=controller,
        ready=bool(live) and snapshot.overview.is_open and not blocked_by,
        blocked_by=blocked_by,
        health=health,
        why=why,
        revision=spec.revision,
        rate_limit=rate_limit(snapshot, spec),
        rate_limit_override=decision(snapshot.limits.get(controller)),
        counts=counts,
        fighting=len(snapshot.overview.fighting.get(controller, ())),
        oldest_queued_seconds=(snapshot.overview.now - oldest) / 1000 if oldest else None,
        held_prunes=held,
        rollout=rollout,
    )


def set_rate_limit(snapshot: Snapshot, actor: Actor, controller: str, limit: NewRate | None) -> str:
    """None restores the limit in the code."""
    spec = snapshot.spec(controller)
    rate = wording.rate(reports.Rate.model_validate(limit or spec.rate_limit, from_attributes=True))
    with deciding(snapshot.store):
        earlier = RateLimit.objects.filter(controller=controller).first()
        if (earlier and (earlier.burst, earlier.per_second)) == (limit and (limit.burst, limit.per_second)):
            return wording.already(f"The limit of {controller} is already set to {rate}", decision(earlier))
        if limit:
            RateLimit.objects.update_or_create(controller=controller, defaults=limit.model_dump() | actor.signature)
        else:
            RateLimit.objects.filter(controller=controller).delete()
        action = AuditEntry.Action.SET_RATE_LIMIT if limit else AuditEntry.Action.RESET_RATE_LIMIT
        actor.record(action, controller, rate)
    return f"Each object of {controller} may run {rate}."


def retry_failing(snapshot: Snapshot, actor: Actor, controller: str) -> str:
    """Ends the backoff of every object that is retrying or stalled. They run as background work, within the budget."""
    spec = snapshot.spec(controller)
    snapshot.need_redis()
    closed = why_closed(snapshot, spec)
    if snapshot.is_stopped(spec):
        raise WrongState(f"{closed} Switch it on first.")
    counts = count_objects(snapshot, controller)
    if not (total := sum(counts[state] for state in _BAD_STATES)):
        return f"No object of {controller} is retrying or stalled."
    decisions.request_retries(snapshot.store, controller, actor.user)
    failing = f"{total:,} failing object{'' if total == 1 else 's'}"
    actor.record(AuditEntry.Action.RECONCILE, controller, failing)
    obstacle = closed or ("" if snapshot.has_worker(spec) else f"No worker of revision {spec.revision} is running.")
    return f"{failing} of {controller} will be retried{f', but cannot run yet. {obstacle}' if obstacle else ' now.'}"


def rate_limit(snapshot: Snapshot, spec: ControllerSpec) -> reports.Rate:
    return reports.Rate.model_validate(snapshot.limits.get(spec.name, spec.rate_limit), from_attributes=True)


def count_objects(snapshot: Snapshot, controller: str) -> dict[reports.ObjectState, int]:
    live = snapshot.live(controller)
    counts = {state: live.counts[state] if live else 0 for state in reports.OBJECT_STATES}
    if live:
        counts["queued"] -= live.gated
        counts["blocked"] += live.gated
    return counts


def blockers(snapshot: Snapshot, spec: ControllerSpec, namespace: str = "") -> list[str]:
    """The sources that keep the gate closed in a namespace, or by default for the controller."""
    if snapshot.is_stopped(spec):
        return [spec.sources[0].name]
    if live := snapshot.overview.side(spec):
        is_open = not live.namespaces.has(namespace) if namespace else _only_tenants_are_blocked(snapshot, live)
        names = [] if is_open else live.blockers(namespace)
    else:
        names = [ref.name for ref in spec.sources if ref.gated]
    return [ref.name for ref in spec.sources if ref.name in names and not snapshot.is_off(spec, ref)]


def why_closed(snapshot: Snapshot, spec: ControllerSpec, namespace: str = "") -> str | None:
    """A sentence on what keeps the gate closed, if anything does."""
    if snapshot.is_stopped(spec):
        primary = get_source(snapshot, spec.name, spec.sources[0].name)
        return f"The controller is stopped: {primary.name} was switched off{wording.by_whom(primary.switched)}."
    if snapshot.outage:
        return str(snapshot.outage)
    if other := snapshot.overview.waiting_for_format:
        return f"Blocked: {wording.other_format(other)}"
    if names := blockers(snapshot, spec, namespace):
        if not snapshot.overview.processes_of("informer"):
            return "Blocked: no informer is running, so no cache can be trusted."
        return why_unsynced(snapshot, spec, names, namespace)
    if not snapshot.overview.is_open:
        return "Blocked for a moment: Redis lost its state, and the switches and pauses are being restored."
    return None


def why_unsynced(snapshot: Snapshot, spec: ControllerSpec, names: list[str], namespace: str = "") -> str:
    states = {ref.name: state_and_error(snapshot, spec, ref, namespace) for ref in spec.sources if ref.name in names}
    worst = min(states, key=lambda name: states[name][0] not in _UNSYNCED)
    (state, error), others = states[worst], ", ".join(name for name in names if name != worst)
    subject = f"Blocked by {others} and by {worst}" if others else f"Blocked by {worst}"
    detail = f": {error}" if error else ""
    return wording.sentence(f"{subject}, which {_UNSYNCED.get(state, 'is not synced yet')}{detail}")


def _only_tenants_are_blocked(snapshot: Snapshot, live: ControllerOverview) -> bool:
    """Whether some namespace runs, and all that do not have joined at runtime. Those report for themselves."""
    spec, watched = live.spec, live.namespaces.watched or frozenset()
    blocked = {name for name in watched if live.blockers(name)}
    named = () if spec.namespace_source else spec.namespaces
    is_namespaced = spec.sources[0].type == "rows" or bool(
        snapshot.overview.source(spec.sources[0]).stored.by_namespace
    )
    return is_namespaced and blocked != watched and blocked.isdisjoint(named)


def _verdict(
    snapshot: Snapshot, spec: ControllerSpec, counts: dict[reports.ObjectState, int]
) -> tuple[reports.Health, str]:
    if closed := why_closed(snapshot, spec):
        return "error", closed
    if not snapshot.has_worker(spec):
        return "error", f"Its gate is open, but no worker of revision {spec.revision} is running."
    sources = list_sources(snapshot, spec.name)
    bad = [f"{counts[state]:,} {state}" for state in _BAD_STATES if counts[state]]
    bad += [f"{source.name} is failing" for source in sources if source.state == "failing"]
    warnings = [f"{counts[state]:,} {state}" for state in _WARNING_STATES if counts[state]]
    if fighting := snapshot.overview.fighting.get(spec.name):
        warnings.append(f"{len(fighting):,} fighting")
    warnings += [f"{source.name} is switched off" for source in sources if source.state == "disabled"]
    warnings += [f"writes to {source.name} are held" for source in sources if not source.writes]
    warnings += [f"{source.name} is lagging" for source in sources if source.lagging]
    troubled = namespace_states.troubled(snapshot, spec)
    for state, predicate in _NAMESPACE_TROUBLES.items():
        if names := [one.name for one in troubled if one.state == state]:
            subject = f"the namespace {names[0]} is" if len(names) == 1 else f"the namespaces {wording.some(names)} are"
            (warnings if state == "disabled" else bad).append(f"{subject} {predicate}")
    if bad or warnings:
        return "error" if bad else "warning", f"Its gate is open. To look at: {', '.join(bad + warnings)}."
    if spec.namespace_source and (live := snapshot.live(spec.name)) and not live.namespaces.watched:
        return "ok", f"Its gate is open, but no namespace matches '{spec.namespace_selector}'."
    return "ok", "Its gate is open."
