"""Turns a primary's record (see lua/lib/records.lua) into its state and the sentence that says why."""

from typing import Any

from operator_app.core.names import PAUSE_ANNOTATION
from operator_app.operations import keys, reports, wording
from operator_app.operations.controllers import rate_limit, why_shut, why_unsynced
from operator_app.operations.snapshot import Snapshot
from operator_app.store.specs import Plan

# The side of a fight that wrote last is `ready` until its rival runs again.
FIGHT_SHOWN_FOR = 10_000


def explain(
    snapshot: Snapshot, plan: Plan, key: str, record: dict[str, Any], pause: reports.Decision | None
) -> reports.Object:
    state: reports.ObjectState = "blocked" if record["gated"] else record["state"]
    if (pause or record.get("annotated")) and state != "running":
        state = "paused"
    fight = _fight(record)
    shut = why_shut(snapshot, plan, key.partition("/")[0])
    if state == "paused":
        why = why_paused(pause, annotated=bool(record.get("annotated")))
    elif state == "blocked":
        parked_on = [use.name for use in plan.sources if use.id == record.get("parked")]
        why = shut or (why_unsynced(snapshot, plan, parked_on) if parked_on else "Blocked until its sources sync.")
    else:
        why = wording.sentence(_why(snapshot, plan, record))
        if fight:
            why = f"Fighting {fight}. {why}"
        if shut and state != "running":
            why = f"{why} It cannot run now. {shut}"
        elif not snapshot.has_worker(plan):
            why = f"{why} It cannot run now: no worker of revision {plan.revision} is running."
    due = record["now"] if state == "queued" else record.get("due")
    return reports.Object(
        controller=plan.name,
        **keys.named(key),
        state=state,
        why=why,
        next_run=reports.from_milliseconds(due) if due and state != "paused" and not shut else None,
        # `ended` is also set, for G2, on an object that has never run.
        last_run=reports.from_milliseconds(record["ended"]) if "ended" in record and "poured" in record else None,
        fight=fight,
    )


def why_paused(pause: reports.Decision | None, *, annotated: bool) -> str:
    ways = [wording.by_whom(pause), f" by the annotation {PAUSE_ANNOTATION}" if annotated else ""]
    return f"Paused{' and'.join(filter(None, ways))}."


def causes(plan: Plan, stored: Any) -> list[reports.Cause]:
    uses = {use.id: use for use in plan.sources}
    found = []
    for cause in stored or ():
        use, key = uses.get(cause.get("source")), cause.get("key")
        shown = keys.shown(key) if key and use and use.type == "kind" else key
        found.append(
            reports.Cause(what=cause["what"], source=use.name if use else None, key=shown, writer=cause.get("writer"))
        )
    return found


def _fight(record: dict[str, Any]) -> str | None:
    if "rival" not in record:
        return None
    # With a small bucket, one repair of a child would otherwise pass for a fight.
    has_kept_on = record.get("held") or record["wrote_at"] > record["hot"]
    is_recent = record["state"] == "throttled" or record["now"] - record["wrote_at"] < FIGHT_SHOWN_FOR
    return record["rival"] if has_kept_on and (is_recent or record.get("rested")) else None


def _why(snapshot: Snapshot, plan: Plan, record: dict[str, Any]) -> str:
    def since(field: str) -> str:
        return wording.duration((record["now"] - record.get(field, record["now"])) / 1000)

    message = record.get("message", "no reason was given")
    wait = wording.duration((record.get("due", 0) - record["now"]) / 1000)
    match record["state"]:
        case "queued":
            woke = causes(plan, record.get("causes"))
            return f"Queued for {since('since')}" + (f": {wording.cause(woke[-1])}" if woke else "")
        case "running":
            return f"Running for {since('started')} on the worker {record['worker']}"
        case "throttled" if record.get("hold", 0) > record["now"]:
            return f"Resting for another {wait}, because it kept writing against a full bucket"
        case "throttled":
            return f"Held back for {wait} by its rate limit of {wording.rate(rate_limit(snapshot, plan))}"
        case "retrying":
            return f"Try {record.get('failures', 1)} failed, and the next is in {wait}: {message}"
        case "stalled":
            return f"Stalled until something changes: {message}"
        case "waiting":
            return f"Waiting: {message}"
    return "Its last run succeeded"
