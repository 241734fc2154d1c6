"""A controller's namespaces: listing them, and adding or switching off one at runtime (G14)."""

from collections import Counter

from operator_app.core.values import NAMESPACE_NAME
from operator_app.models import AuditEntry, NamespaceSwitch
from operator_app.operations import namespace_states, reports, wording
from operator_app.operations.audit import Actor
from operator_app.operations.errors import InvalidInput, WrongState
from operator_app.operations.inputs import NamespaceFilter
from operator_app.operations.publishing import deciding
from operator_app.operations.snapshot import Snapshot, decision
from operator_app.store import decisions, views
from operator_app.store.costs import read_costs
from operator_app.store.specs import ControllerSpec

_POSITIONS = {
    True: ("added to", AuditEntry.Action.ADD_NAMESPACE),
    False: ("switched off for", AuditEntry.Action.NAMESPACE_OFF),
    None: ("left to the code and settings of", AuditEntry.Action.RESET_NAMESPACE),
}


def all_namespaces(snapshot: Snapshot, controller: str) -> list[reports.NamespaceDetail]:
    """By name. Of a whole cluster, those that have a primary, a recent event or a switch."""
    spec, live = snapshot.spec(controller), snapshot.live(controller)
    names, events = namespace_states.known_names(snapshot, spec), _events(snapshot, spec)
    if live and live.namespaces.watched is None:
        names.update(events, filter(None, views.cached_namespaces(snapshot.store, spec.sources[0])))
    return [_detail(snapshot, spec, name, events) for name in sorted(names)]


def page_of(rows: list[reports.NamespaceDetail], query: NamespaceFilter) -> reports.Paged[reports.NamespaceDetail]:
    found = [
        row
        for row in rows
        if row.name > query.cursor and query.search.lower() in row.name and query.state in (None, row.state)
    ]
    return reports.paginate(found, query.limit, lambda row: row.name)


def get_namespace(snapshot: Snapshot, controller: str, namespace: str) -> reports.NamespaceDetail:
    """Any name has an answer, since only the informers can ask the cluster whether it exists."""
    spec = snapshot.spec(controller)
    return _detail(snapshot, spec, _stored_name(snapshot, spec, namespace), _events(snapshot, spec))


def switch(snapshot: Snapshot, actor: Actor, controller: str, namespace: str, *, enabled: bool | None) -> str:
    snapshot.spec(controller)
    position, action = _POSITIONS[enabled]
    rows = NamespaceSwitch.objects.filter(controller=controller, namespace=_checked(namespace))
    with deciding(snapshot.store):
        earlier = rows.first()
        if enabled == (earlier and earlier.enabled):
            return wording.already(f"{namespace} is already {position} {controller}", decision(earlier))
        rows.delete()
        if enabled is not None:
            rows.create(controller=controller, namespace=namespace, enabled=enabled, **actor.signature)
        actor.record(action, controller, namespace)
    return f"{namespace} is {position} {controller}."


def forget(snapshot: Snapshot, actor: Actor, controller: str, namespace: str) -> str:
    """For a namespace that has left, and that the operator can no longer reach."""
    spec = snapshot.spec(controller)
    snapshot.need_redis()
    name = _stored_name(snapshot, spec, namespace)
    if not (snapshot.live(controller) and decisions.request_forgetting(snapshot.store, controller, name)):
        raise WrongState(f"{controller} is not releasing {namespace}, so there is nothing to forget.")
    actor.record(AuditEntry.Action.FORGET_NAMESPACE, controller, namespace)
    return f"{controller} has forgotten {namespace}. Any of its finalizers there have to be removed by hand."


def _detail(snapshot: Snapshot, spec: ControllerSpec, name: str, events: Counter[str]) -> reports.NamespaceDetail:
    return reports.NamespaceDetail(
        **dict(namespace_states.describe(snapshot, spec, name)), events_per_minute=events[name]
    )


def _events(snapshot: Snapshot, spec: ControllerSpec) -> Counter[str]:
    events: Counter[str] = Counter()
    if snapshot.live(spec.name):
        for costs in read_costs(snapshot.store, (ref.id for ref in spec.sources), by_namespace=True).values():
            events.update(costs.by_namespace)
    return +events


def _stored_name(snapshot: Snapshot, spec: ControllerSpec, namespace: str) -> str:
    live = snapshot.live(spec.name)
    return "" if namespace == reports.NO_NAMESPACE and live and "" in live.leaving else _checked(namespace)


def _checked(namespace: str) -> str:
    if not NAMESPACE_NAME.fullmatch(namespace):
        rule = "use up to 63 lower-case letters, digits and '-', with no '-' at either end"
        raise InvalidInput({"namespace": [f"{namespace[:100]!r} cannot name a namespace; {rule}."]})
    return namespace
