"""How each of a controller's namespaces stands, and the sentence that says why (G14)."""

from operator_app.operations import keys, reports, wording
from operator_app.operations.snapshot import Snapshot, decision
from operator_app.operations.sources import state_and_error
from operator_app.store import views
from operator_app.store.namespaces import Leaving
from operator_app.store.records import STATES, State
from operator_app.store.specs import ControllerSpec

_FAILED: tuple[State, ...] = ("retrying", "stalled")
_Standing = tuple[reports.NamespaceState, str, str | None]  # With its sentence and its error.


def known_names(snapshot: Snapshot, spec: ControllerSpec) -> set[str]:
    """Those that the controller watches by name, has a switch for, or is releasing. "" is the rest of the cluster."""
    switched = {name for controller, name in snapshot.namespace_switches if controller == spec.name}
    live = snapshot.live(spec.name)
    if live and snapshot.overview.is_restored:
        return {*switched, *(live.namespaces.watched or ()), *live.leaving}
    return {*switched, *(() if spec.namespace_source else spec.namespaces)}


def describe(snapshot: Snapshot, spec: ControllerSpec, name: str) -> reports.Namespace:
    switch = snapshot.namespace_switches.get((spec.name, name))
    live, switched = snapshot.live(spec.name), decision(switch)
    if live and snapshot.overview.is_restored:
        is_watched = bool(name) and live.namespaces.has(name)
    else:
        is_watched = not spec.namespace_source and (not spec.namespaces or name in spec.namespaces)
    enabled = switch.enabled if switch else is_watched
    standing: _Standing
    if switch and not enabled:
        effect = (
            "That is not in force yet." if live and is_watched else "Its finalizers stay, and deletions there wait."
        )
        standing = "disabled", f"Switched off{wording.by_whom(switched)}. {effect}", None
    elif enabled:
        state, why, error = _syncing(snapshot, spec, name)
        standing = state, f"{_origin(spec, switched)}. {why}", error
    elif live and name in live.leaving:
        standing = _leaving(snapshot, spec, name, live.leaving[name])
    else:
        standing = "unwatched", why_unwatched(snapshot, spec, name), None
    state, why, error = standing
    return reports.Namespace(
        controller=spec.name,
        name=name or reports.NO_NAMESPACE,
        enabled=enabled,
        synced=state == "synced",
        state=state,
        why=why,
        error=error,
        switched=switched,
    )


def troubled(snapshot: Snapshot, spec: ControllerSpec) -> list[reports.Namespace]:
    """Those with an error of their own, and then those that are switched off."""
    live = snapshot.live(spec.name)
    names = {
        name for (owner, name), row in snapshot.namespace_switches.items() if owner == spec.name and not row.enabled
    }
    for ref in spec.sources if live else ():
        scopes = snapshot.overview.source(ref).stored.by_scope
        names.update(name for name, scope in scopes.items() if name and scope.state == "failing")
    found = (describe(snapshot, spec, name) for name in sorted({*names, *(live.leaving if live else ())}))
    return sorted((one for one in found if one.error or one.state == "disabled"), key=lambda one: not one.error)


def why_unwatched(snapshot: Snapshot, spec: ControllerSpec, name: str) -> str:
    switch = snapshot.namespace_switches.get((spec.name, name))
    if switch and not switch.enabled:
        return f"The namespace {name} was switched off{wording.by_whom(decision(switch))}."
    if spec.namespace_source and (not spec.namespaces or name in spec.namespaces):
        if snapshot.outage or not snapshot.overview.is_synced(spec.sources[-1]):
            return f"It is not known yet whether the namespace {name} matches '{spec.namespace_selector}'."
        return f"The namespace {name} is not watched, since none of that name matches '{spec.namespace_selector}'."
    return f"The operator watches only {wording.some(spec.namespaces)}; see OPERATOR_NAMESPACES."


def _origin(spec: ControllerSpec, switched: reports.Decision | None) -> str:
    if switched:
        return f"Added{wording.by_whom(switched)}"
    if spec.namespace_source:
        return f"It matches '{spec.namespace_selector}'"
    return "OPERATOR_NAMESPACES names it" if spec.namespaces else "The whole cluster is watched"


def _syncing(snapshot: Snapshot, spec: ControllerSpec, name: str) -> _Standing:
    if snapshot.is_stopped(spec):
        return "syncing", f"The controller is stopped: {spec.sources[0].name} is switched off.", None
    unsynced = []
    for ref in (ref for ref in spec.sources if ref.type == "kind" or ref.gated):
        state, error = state_and_error(snapshot, spec, ref, name)
        if state == "failing" or (state == "absent" and ref.gated):
            return "failing", wording.sentence(f"{ref.name} cannot sync there: {error}"), error
        if state == "syncing" and ref.gated:
            unsynced.append(ref.name)
    live = snapshot.live(spec.name)
    if unsynced or not (live and snapshot.overview.is_restored and live.namespaces.has(name)):
        return "syncing", f"Nothing runs there until {wording.some(unsynced) or 'it'} has synced.", None
    if name in live.namespaces.new:
        return "syncing", "Nothing runs there until an informer has saved in SQL that it has joined.", None
    return "synced", "It is synced.", None


def _leaving(snapshot: Snapshot, spec: ControllerSpec, name: str, leaving: Leaving) -> _Standing:
    left = "It has left" if name else "The controller no longer watches the whole cluster"
    if leaving.error:
        why = f"{left}, and its objects cannot be listed to release their finalizers: {leaving.error}"
        return "leaving", wording.sentence(why), leaving.error
    for states in (_FAILED, STATES) if name else ():
        first = views.primary_keys(snapshot.store, spec.name, states, views.Window(1, prefix=f"{name}/"))
        for key, primary in views.primaries(snapshot.store, spec, first).items():
            record = primary.record
            why = f"{left}, and {keys.shown(key)} has yet to be released. That is {record.state}"
            error = record.message if record.failures or record.state == "stalled" else None
            return "leaving", wording.sentence(f"{why}: {record.message}" if record.message else why), error
    return "leaving", f"{left}. The finalizers there are being released, and nothing else is touched.", None
