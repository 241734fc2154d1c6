"""A controller's sources: how they stand, their switches (G8) and their caches."""

from typing import Any

from operator_app.models import AuditEntry, SourceSwitch
from operator_app.operations import keys, reports
from operator_app.operations.audit import Actor
from operator_app.operations.errors import DoesNotExist, WrongState
from operator_app.operations.inputs import Search
from operator_app.operations.publishing import deciding
from operator_app.operations.snapshot import Snapshot, decision
from operator_app.store import decisions, views
from operator_app.store.connection import store
from operator_app.store.specs import Plan, Use


def list_sources(snapshot: Snapshot, controller: str) -> list[reports.SourceReport]:
    """The primary one first."""
    return [get_source(snapshot, controller, use.name) for use in snapshot.plan(controller).sources]


def get_source(snapshot: Snapshot, controller: str, source: str) -> reports.SourceReport:
    plan, use = snapshot.plan(controller), snapshot.use(controller, source)
    live = snapshot.state["sources"].get(use.id, {})
    fields = live.get("fields", {})
    state, error = _standing(snapshot, plan, use, live)
    return reports.SourceReport(
        controller=controller,
        name=use.name,
        type=use.type,  # type: ignore[arg-type]
        role="primary" if use is plan.sources[0] else "owned" if use.owned else "used",
        on_demand=use.on_demand,
        selector=use.selector,
        enabled=snapshot.is_enabled(plan, use),
        synced=state == "synced",
        state=state,
        error=error,
        objects=live.get("objects", 0),
        watermarks={
            field.removeprefix("watermark:") or reports.NO_NAMESPACE: version
            for field, version in sorted(fields.items())
            if field.startswith("watermark:")
        },
        holder=fields["holder"] if live.get("held") else None,
        last_contact=reports.from_milliseconds(fields["contact"]) if "contact" in fields else None,
        switched=decision(snapshot.switches.get((controller, source))),
    )


def switch(snapshot: Snapshot, actor: Actor, controller: str, source: str, *, enabled: bool) -> str:
    snapshot.use(controller, source)
    with deciding():
        SourceSwitch.objects.update_or_create(
            controller=controller, source=source, defaults={"enabled": enabled, **actor.signature}
        )
        actor.record(AuditEntry.Action.SWITCH_ON if enabled else AuditEntry.Action.SWITCH_OFF, controller, source)
    return f"{source} is switched {'on' if enabled else 'off'} for {controller}."


def relist(snapshot: Snapshot, actor: Actor, controller: str, source: str) -> str:
    """List a kind afresh, or poll an external source now."""
    use = snapshot.use(controller, source)
    if use.type == "inbound":
        raise WrongState(f"{source} is pushed to the operator, so there is nothing to list; push its values again.")
    snapshot.need_redis()
    if snapshot.is_off(snapshot.plan(controller), use):
        raise WrongState(f"{source} is switched off for {controller}; switch it on, which lists it.")
    request = decisions.request_relist if use.type == "kind" else decisions.request_refresh
    if not (snapshot.live(controller) and request(store(), use.id)):
        raise WrongState(f"No informer has taken up {source}; start one, which lists it.")
    actor.record(AuditEntry.Action.RELIST, controller, source)
    return f"{source} will be {'listed' if use.type == 'kind' else 'polled'} again now."


def list_cache(snapshot: Snapshot, controller: str, source: str, query: Search) -> reports.Paged[reports.CacheKey]:
    use = snapshot.use(controller, source)
    snapshot.need_redis()
    stored, shown = (keys.stored, keys.shown) if use.type == "kind" else (str, str)
    window = views.Window(query.limit + 1, after=query.cursor, search=stored(query.search))
    found = views.cached_keys(store(), use, window) if snapshot.live(controller) else []
    page = reports.paginate(found, query.limit, str)
    return reports.Paged(results=[reports.CacheKey(key=shown(key)) for key in page.results], next=page.next)


def get_cached(snapshot: Snapshot, controller: str, source: str, key: str) -> reports.CacheEntry:
    use = snapshot.use(controller, source)
    snapshot.need_redis()
    stored = keys.stored(key) if use.type == "kind" else key
    value = views.cached(store(), use, stored) if snapshot.live(controller) else None
    if value is None:
        raise DoesNotExist(f"The cache of {source} holds nothing under {key!r}.")
    return reports.CacheEntry(key=key, value=value)


def _standing(snapshot: Snapshot, plan: Plan, use: Use, live: dict[str, Any]) -> tuple[reports.SourceState, str | None]:
    if snapshot.is_off(plan, use):
        return "disabled", None
    if snapshot.outage:
        return "failing", str(snapshot.outage)
    if use.type == "inbound":
        return "synced" if "opens_at" in snapshot.state else "syncing", None
    if not live.get("held"):
        problems = [informer.get("problem") for informer in snapshot.processes("informer")]
        if problems and all(problems):
            return "failing", problems[0]
        return "syncing", "No informer holds it yet." if problems else "No informer is running."
    fields = live["fields"]
    if fields.get("state") in ("failing", "absent"):
        return fields["state"], fields.get("error")
    if fields.get("state") == "idle" and not live["wanted"]:
        return "idle", None
    if fields.get("state") != "active":
        return "syncing", None
    if use.type == "each":
        return ("failing", live["failure"]) if live.get("failure") else ("synced", live.get("slow"))
    scopes = plan.namespaces if plan.namespaces and fields.get("namespaced") else ("",)
    if failing := [scope for scope in scopes if fields.get(f"state:{scope}") == "failing"]:
        return "failing", " ".join(dict.fromkeys(fields.get(f"error:{scope}", "") for scope in failing[:3]))
    is_synced = all(fields.get(f"state:{scope}") == "synced" for scope in scopes)
    return "synced" if is_synced else "syncing", live.get("slow")
