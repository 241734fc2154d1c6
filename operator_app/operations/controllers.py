"""Controllers: their gates, and their rate limits."""

from operator_app.models import AuditEntry, RateLimit
from operator_app.operations import reports, wording
from operator_app.operations.audit import Actor
from operator_app.operations.inputs import NewRate
from operator_app.operations.publishing import deciding
from operator_app.operations.snapshot import Snapshot, decision
from operator_app.operations.sources import get_source, list_sources
from operator_app.store.specs import Plan

_BAD_STATES: tuple[reports.ObjectState, ...] = ("stalled", "retrying")
_UNEASY_STATES: tuple[reports.ObjectState, ...] = ("blocked", "throttled", "paused")
_UNSYNCED = {"failing": "is failing", "absent": "is absent"}


def list_controllers(snapshot: Snapshot) -> list[reports.Controller]:
    return [get_controller(snapshot, name) for name in snapshot.plans]


def get_controller(snapshot: Snapshot, controller: str) -> reports.Controller:
    plan, live = snapshot.plan(controller), snapshot.live(controller)
    blocked_by = blockers(snapshot, plan)
    counts = None if snapshot.outage else count_objects(snapshot, controller)
    health, why = _verdict(snapshot, plan, counts or {})
    return reports.Controller(
        name=controller,
        ready=bool(live) and snapshot.is_open and not blocked_by,
        blocked_by=blocked_by,
        health=health,
        why=why,
        revision=plan.revision,
        rate_limit=rate_limit(snapshot, plan),
        rate_limit_override=decision(snapshot.limits.get(controller)),
        counts=counts,
        oldest_queued_seconds=(snapshot.now - live["oldest"]) / 1000 if "oldest" in live else None,
    )


def set_rate_limit(snapshot: Snapshot, actor: Actor, controller: str, limit: NewRate | None) -> str:
    """None restores the code's."""
    plan = snapshot.plan(controller)
    rate = wording.rate(reports.Rate.model_validate(limit.model_dump() if limit else plan.rate_limit))
    with deciding():
        if limit:
            RateLimit.objects.update_or_create(controller=controller, defaults=limit.model_dump() | actor.signature)
        else:
            RateLimit.objects.filter(controller=controller).delete()
        action = AuditEntry.Action.SET_RATE_LIMIT if limit else AuditEntry.Action.RESET_RATE_LIMIT
        actor.record(action, controller, rate)
    return f"Each object of {controller} may run {rate}."


def rate_limit(snapshot: Snapshot, plan: Plan) -> reports.Rate:
    return reports.Rate.model_validate(snapshot.limits.get(plan.name, plan.rate_limit), from_attributes=True)


def count_objects(snapshot: Snapshot, controller: str) -> dict[reports.ObjectState, int]:
    live = snapshot.live(controller)
    counts = {state: live.get("counts", {}).get(state, 0) for state in reports.OBJECT_STATES}
    gated = sum(live.get("gated", {}).values())
    counts["queued"] -= gated
    counts["blocked"] += gated
    return counts


def blockers(snapshot: Snapshot, plan: Plan, namespace: str = "") -> list[str]:
    """The sources that keep the gate shut in a namespace, or by default in any."""
    if snapshot.is_stopped(plan):
        return [plan.sources[0].name]
    if live := snapshot.live(plan.name):
        names = live["blockers"].get(namespace, live["blockers"][""])
    else:
        names = [use.name for use in plan.sources if use.gated]
    return [use.name for use in plan.sources if use.name in names and not snapshot.is_off(plan, use)]


def why_shut(snapshot: Snapshot, plan: Plan, namespace: str = "") -> str | None:
    """A sentence on what keeps the gate shut, if anything does."""
    if snapshot.is_stopped(plan):
        primary = get_source(snapshot, plan.name, plan.sources[0].name)
        return f"The controller is stopped: {primary.name} was switched off{wording.by_whom(primary.switched)}."
    if snapshot.outage:
        return str(snapshot.outage)
    if names := blockers(snapshot, plan, namespace):
        if not snapshot.processes("informer"):
            return "Blocked: no informer is running, so no cache can be trusted."
        return why_unsynced(snapshot, plan, names)
    if not snapshot.is_open:
        return "Blocked for a moment: Redis lost its state, and the switches and pauses are being restored."
    return None


def why_unsynced(snapshot: Snapshot, plan: Plan, names: list[str]) -> str:
    sources = [get_source(snapshot, plan.name, name) for name in names]
    worst = min(sources, key=lambda source: source.state not in _UNSYNCED)
    others = ", ".join(name for name in names if name != worst.name)
    subject = f"Blocked by {others} and by {worst.name}" if others else f"Blocked by {worst.name}"
    detail = f": {worst.error}" if worst.error else ""
    return wording.sentence(f"{subject}, which {_UNSYNCED.get(worst.state, 'is not synced yet')}{detail}")


def _verdict(snapshot: Snapshot, plan: Plan, counts: dict[reports.ObjectState, int]) -> tuple[reports.Health, str]:
    if shut := why_shut(snapshot, plan):
        return "error", shut
    if not snapshot.has_worker(plan):
        return "error", f"Its gate is open, but no worker of revision {plan.revision} is running."
    sources = list_sources(snapshot, plan.name)
    bad = [f"{counts[state]:,} {state}" for state in _BAD_STATES if counts[state]]
    bad += [f"{source.name} is failing" for source in sources if source.state == "failing"]
    uneasy = [f"{counts[state]:,} {state}" for state in _UNEASY_STATES if counts[state]]
    uneasy += [f"{source.name} is switched off" for source in sources if source.state == "disabled"]
    if bad or uneasy:
        return "error" if bad else "warning", f"Its gate is open. To look at: {', '.join(bad + uneasy)}."
    return "ok", "Its gate is open."
