"""Turns a primary's record into its state and the sentence that says why."""

from collections.abc import Iterable

from operator_app.core.names import PAUSE_ANNOTATION
from operator_app.operations import keys, reports, wording
from operator_app.operations.controllers import rate_limit, why_closed, why_unsynced
from operator_app.operations.namespace_states import why_unwatched
from operator_app.operations.snapshot import Snapshot
from operator_app.store.records import Cause
from operator_app.store.specs import ControllerSpec
from operator_app.store.views import PrimaryState


def explain(
    snapshot: Snapshot,
    spec: ControllerSpec,
    key: str,
    primary: PrimaryState,
    pause: reports.Decision | None,
    held: reports.HeldPrunes | None,
) -> reports.Object:
    record, spec = primary.record, serving(snapshot, spec, primary)
    state = "blocked" if primary.gated else record.state
    if (pause or primary.annotated) and state != "running":
        state = "paused"
    fight = str(primary.rival) if primary.rival else None
    namespace = key.partition("/")[0]
    closed = why_closed(snapshot, spec, namespace)
    if state == "paused":
        why = why_paused(pause, annotated=primary.annotated)
    elif state == "blocked":
        awaited = spec.source_by_id(record.parked_on)
        why = closed or (why_unsynced(snapshot, spec, [awaited.name]) if awaited else "Blocked until its sources sync.")
        if (live := snapshot.live(spec.name)) and namespace in live.namespaces.off:
            why = f"It has left the selector, and keeps its finalizer. {why_unwatched(snapshot, spec, namespace)}"
    else:
        why = wording.sentence(_why(snapshot, spec, primary))
        if fight:
            why = f"Fighting {fight}. {why}"
        if closed and state != "running":
            why = f"{why} It cannot run now. {closed}"
        elif not snapshot.has_worker(spec):
            why = f"{why} It cannot run now: no worker of revision {spec.revision} is running."
    if primary.holds_up_deletion and (state == "paused" or (closed and state != "running")):
        why = f"{why} It is being deleted, and that waits for {'it to be resumed' if state == 'paused' else 'a run'}."
    if rollout := _in_rollout(snapshot, spec, primary):
        why = f"{why} {rollout}"
    if held:
        why = f"{why} {wording.held(held)}"
    due_at = primary.now if state == "queued" else record.due_at
    return reports.Object(
        controller=spec.name,
        **keys.named(key),
        state=state,
        why=why,
        revision=spec.revision,
        next_run=reports.from_milliseconds(due_at) if due_at and state != "paused" and not closed else None,
        last_run=reports.from_milliseconds(record.last_run_at) if record.last_run_at else None,
        fight=fight,
    )


def serving(snapshot: Snapshot, spec: ControllerSpec, primary: PrimaryState) -> ControllerSpec:
    """The spec of the revision that the primary belongs to."""
    return (snapshot.candidate(spec.name) if primary.moved else None) or spec


def why_paused(pause: reports.Decision | None, *, annotated: bool) -> str:
    ways = [wording.by_whom(pause), f" by the annotation {PAUSE_ANNOTATION}" if annotated else ""]
    return f"Paused{' and'.join(filter(None, ways))}."


def causes(spec: ControllerSpec, stored: Iterable[Cause]) -> list[reports.Cause]:
    found = []
    for cause in stored:
        ref = spec.source_by_id(cause.source)
        key = keys.shown(cause.key) if cause.key and ref and ref.has_objects else cause.key
        found.append(reports.Cause(what=cause.what, source=ref.name if ref else None, key=key, writer=cause.writer))
    return found


def _in_rollout(snapshot: Snapshot, spec: ControllerSpec, primary: PrimaryState) -> str | None:
    trial = snapshot.overview.trials.get(spec.name)
    if trial and primary.moved:
        return f"The rollout has given it to revision {trial.revision}."
    if trial and trial.adopting:
        return f"It moves to revision {trial.revision} when the rollout reaches it, or when it is edited or deleted."
    return None


def _why(snapshot: Snapshot, spec: ControllerSpec, primary: PrimaryState) -> str:
    record, now = primary.record, primary.now

    def since(moment: float | None) -> str:
        return wording.duration((now - (moment or now)) / 1000)

    message = record.message or "no reason was given"
    wait = wording.duration(((record.due_at or 0) - now) / 1000)
    match record.state:
        case "queued":
            woke = causes(spec, record.causes)
            return f"Queued for {since(record.queued_at)}" + (f": {wording.cause(woke[-1])}" if woke else "")
        case "running":
            return f"Running for {since(record.started_at)} on the worker {record.worker}"
        case "throttled" if (record.not_before or 0) > now:
            return f"Backing off for another {wait}, because it kept writing while its bucket was full"
        case "throttled":
            return f"Held back for {wait} by its rate limit of {wording.rate(rate_limit(snapshot, spec))}"
        case "retrying":
            return f"Try {record.failures or 1} failed, and the next is in {wait}: {message}"
        case "stalled":
            return f"Stalled until something changes: {message}"
        case "waiting":
            return f"Waiting: {message}"
    return "Its last run succeeded"
