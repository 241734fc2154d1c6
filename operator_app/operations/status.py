"""The whole operator at a glance, problems first."""

from collections.abc import Iterator

from operator_app.models import Installation
from operator_app.operations import namespace_states, reports, wording
from operator_app.operations.budget import api_budget
from operator_app.operations.controllers import list_controllers
from operator_app.operations.inputs import ObjectFilter
from operator_app.operations.objects import list_fighting, list_objects
from operator_app.operations.snapshot import Snapshot
from operator_app.operations.sources import list_sources
from operator_app.operations.webhooks import list_webhooks
from operator_app.store import views

MINUTES = 30
OBJECTS_PER_STATE = 3
MAX_NAMESPACES = 5
TROUBLED: tuple[reports.ObjectState, ...] = ("stalled", "retrying", "throttled")


def get_status(snapshot: Snapshot) -> reports.Status:
    found = problems(snapshot)
    controllers = sorted(list_controllers(snapshot), key=lambda one: (reports.HEALTHS.index(one.health), one.ready))
    # A problem of the whole operator makes every controller fail, and would only be repeated.
    webhooks = [one for one in list_webhooks(snapshot) if one.health != "ok"]
    parts: list[reports.Controller | reports.Webhook] = [*controllers, *webhooks]
    found = found or [f"{one.name}: {one.why}" for one in parts if one.health == "error"]
    return reports.Status(
        health="error" if found else min((one.health for one in parts), key=reports.HEALTHS.index, default="ok"),
        problems=found,
        controllers=controllers,
        sources=[
            source
            for controller in controllers
            for source in list_sources(snapshot, controller.name)
            if is_troubled(source) or not source.writes
        ],
        namespaces=[
            namespace
            for controller in controllers
            for namespace in namespace_states.troubled(snapshot, snapshot.spec(controller.name))[:MAX_NAMESPACES]
        ],
        objects=_troubled_objects(snapshot, controllers),
        webhooks=webhooks,
        processes=sorted(_processes(snapshot), key=lambda process: (process.role, process.id)),
        activity=_activity(snapshot),
        api_budget=api_budget(snapshot),
    )


def problems(snapshot: Snapshot) -> list[str]:
    """What is wrong with the operator as a whole."""
    found = [snapshot.code_problem] if snapshot.code_problem else []
    if not (snapshot.specs or snapshot.hooks or found):
        found.append("No controller is declared. Add an operators.py to an installed app, or set OPERATOR_MODULES.")
    if snapshot.outage:
        return [f"No Redis, so nothing runs. Switches and pauses are still stored. {snapshot.outage}", *found]
    needs_runs = snapshot.specs or not snapshot.hooks  # An operator may be only webhooks.
    if needs_runs and not snapshot.overview.processes_of("informer"):
        found.append("No informer is running, so changes go unseen and nothing runs. Start `manage.py runinformers`.")
    if needs_runs and not snapshot.overview.processes_of("worker"):
        found.append("No worker is running, so nothing is reconciled. Start a Celery worker.")
    if other := snapshot.overview.waiting_for_format:
        found.append(f"Nothing is reconciled here yet: {wording.other_format(other)}")
    ours = Installation.objects.values_list("identity", flat=True).first()
    if snapshot.overview.database not in (None, ours and ours.hex) and snapshot.overview.processes_of("informer"):
        found.append("The informers use another database, so decisions made here do nothing. Correct DATABASE_URL.")
    return found + [f"The {one.role} {one.id} reports: {one.problem}" for one in _processes(snapshot) if one.problem]


def is_troubled(source: reports.SourceReport) -> bool:
    if source.state == "absent":
        return not source.on_demand
    return source.lagging or source.state not in ("synced", "idle")


def _troubled_objects(snapshot: Snapshot, controllers: list[reports.Controller]) -> list[reports.Object]:
    found = [
        troubled
        for state in TROUBLED
        for one in controllers
        if one.counts and one.counts[state]
        for troubled in list_objects(snapshot, one.name, ObjectFilter(state=state, limit=OBJECTS_PER_STATE)).results
    ]
    found += (fighter for one in controllers for fighter in list_fighting(snapshot, one.name, OBJECTS_PER_STATE))
    return [*{(one.controller, one.namespace, one.name): one for one in found}.values()]


def _processes(snapshot: Snapshot) -> Iterator[reports.Process]:
    for identity, process in snapshot.overview.processes.items():
        yield reports.Process(
            id=identity,
            role=process.role,
            revision=process.revision,
            started=reports.from_milliseconds(process.started * 1000),
            slots=process.slots,
            busy=snapshot.overview.running.get(identity, 0) if process.role == "worker" else None,
            problem=process.problem or None,
        )


def _activity(snapshot: Snapshot) -> list[reports.Minute]:
    if not snapshot.overview.epoch:
        return []
    this_minute = int(snapshot.overview.now // 60_000)
    minutes = range(this_minute - MINUTES + 1, this_minute + 1)
    return [
        reports.Minute(
            at=reports.from_milliseconds(minute * 60_000),
            runs=counts.succeeded + counts.failed,
            errors=counts.failed,
        )
        for minute, counts in zip(minutes, views.activity(snapshot.store, minutes), strict=True)
    ]
