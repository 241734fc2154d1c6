"""What a run that has ended tells Redis, the metrics and the log."""

import logging
import random
import time
from collections.abc import Callable
from functools import partial
from itertools import islice

from operator_app.core.signals import run_ended
from operator_app.reconcile.field_changes import spelled
from operator_app.reconcile.redaction import Redactor
from operator_app.reconcile.results import Result
from operator_app.reconcile.run import Run
from operator_app.reconcile.state import RunState
from operator_app.reconcile.writes import Write
from operator_app.store.claims import Claim, Outcome
from operator_app.store.counters import Counters
from operator_app.store.records import MORE, SIGNS, HistoryEntry, Trouble
from operator_app.store.runs import Idle, Session

MAX_WRITES_SHOWN = MAX_FIELDS_SHOWN = MAX_WARNINGS_SHOWN = 10
# Nothing is watched in a namespace that has left, so nothing else would wake a cleanup that waits there.
UNWATCHED_RETRY = 5.0
_TROUBLES: dict[str, Trouble] = {"error": "error", "terminal": "terminal", "skipped": "skipped", "waiting": "waiting"}


def report(run: Run, result: Result, session: Session) -> Callable[..., Claim | Idle]:
    """Log and count the run. Returns the call that finishes it in Redis, which may have to be repeated."""
    state = run.state
    took, returned = time.monotonic() - state.started, result.outcome == "returned"
    message = state.redact(result.message, 1000)
    writes = [f"{write.verb} {write.source.ref.name} {write.key.lstrip('/')}" for write in state.writes.made]
    after, timer = _next_timer(state, result)
    _log(state, result, took, writes, after)
    _count(session.store.counters, run, result, took, timer)
    more = len(writes) - MAX_WRITES_SHOWN
    history = HistoryEntry(
        at=state.claim.now,
        ms=round(took * 1000, 1),
        outcome=result.outcome,
        attempt=state.claim.attempt,
        causes=state.claim.causes,
        writes=(*writes[:MAX_WRITES_SHOWN], f"and {more} more") if more > 0 else tuple(writes),
        fields=tuple(_fields(write, state.redact) for write in state.writes.made[:MAX_WRITES_SHOWN]),
        warnings=tuple(state.redact(text, 500) for text in [*state.warnings.texts][:MAX_WARNINGS_SHOWN]),
        message=message,
        traceback=state.redact(result.traceback, 4000),
    )
    run_ended.send(
        None, controller=state.controller.name, key=state.claim.key, history=history, writes=writes, error=run.error
    )
    outcome = Outcome(
        state=result.state,
        message=message,
        after=after,
        timer=timer,
        again=result.again or _own_reason_to_run_again(state, result),
        failed=result.failed,
        parked=result.outcome == "parked",
        released=result.outcome == "released",
        wrote=bool(writes),
        held=any(hold.revision == state.view.spec.revision for hold in state.holds.current),
        trouble="timeout" if run.timed_out else _TROUBLES.get(result.outcome),
        rival=run.rival,
    )
    for source in state.view.sources:
        # A child wakes its owner through its mark, so a subscription to it would only take up room.
        session.unsubscribe(source.ref, source.applied)
    prunes = state.holds.conclude(returned=returned)
    return partial(
        session.finish,
        outcome,
        history,
        memo=state.memo.to_keep(whole_run=returned),
        dropped=run.status_writer.dropped,
        prunes=prunes,
        read_everything=returned,
    )


def _fields(write: Write, redact: Redactor) -> list[str]:
    """With no values. An earlier value may be a copy from a Secret that this run has not read, and cannot mask."""
    fields = [*islice(write.fields(), MAX_FIELDS_SHOWN + 1)]
    paths = [SIGNS[one.how] + redact(spelled(one.path, redact), 200) for one in fields[:MAX_FIELDS_SHOWN]]
    return [*paths, MORE] if len(fields) > MAX_FIELDS_SHOWN else paths


def _next_timer(state: RunState, result: Result) -> tuple[float | None, str | None]:
    timers = []
    if result.retry_after is not None:
        timers.append((result.retry_after, "retry"))
    if state.requeue_after is not None and result.outcome in ("returned", "waiting", "skipped"):
        timers.append((state.requeue_after, "requeue"))
    if result.outcome in ("returned", "waiting") and (expiry := state.holds.seconds_to_next_expiry()):
        timers.append((expiry, "hold ended"))
    if state.claim.namespace_left and not result.failed and result.outcome != "released":
        timers.append((UNWATCHED_RETRY, "retry"))
    if state.controller.resync and not result.failed and result.outcome != "released":
        # The jitter spreads out primaries that ran together.
        timers.append((state.controller.resync * random.uniform(0.9, 1), "resync"))
    if not timers:
        return None, None
    after, timer = min(timers)
    return max(after, 0.001), timer


def _own_reason_to_run_again(state: RunState, result: Result) -> str | None:
    """The two cases in which a run's own write is meant to wake it (G5)."""
    for write in state.writes.made:
        if write.after is None and write.verb == "delete" and result.outcome in ("waiting", "skipped", "terminal"):
            return "its own delete"
        if write.verb == "patch" and write.source is state.view.sources[0] and write.key == state.claim.key:
            generations = {
                entry.manifest()["metadata"].get("generation") for entry in (write.before, write.after) if entry
            }
            if len(generations) > 1:
                return "its own edit of the spec"
    return None


def _count(counters: Counters, run: Run, result: Result, took: float, timer: str | None) -> None:
    name = run.state.controller.name
    if result.outcome in ("error", "terminal"):
        label = "error"
    elif result.outcome in ("returned", "released", "waiting", "skipped"):
        label = "requeue_after" if timer in ("retry", "requeue") else "success"
    else:
        label = "requeue"
    counters.add("runs", name, label)
    for metric, amount in (
        ("writes", len(run.state.writes.made)),
        ("terminal", result.outcome == "terminal"),
        ("retries", result.failed or label.startswith("requeue")),
        ("timeouts", run.timed_out),
        ("fights", run.began_fight),
    ):
        if amount:
            counters.add(metric, name, amount=amount)
    for write in run.state.writes.made:
        if write.verb == "prune":
            counters.add("prunes", name, write.source.ref.name)
    counters.observe("run_time", name, took)
    counters.observe("queue_time", name, run.state.claim.queued_for)


def _log(state: RunState, result: Result, took: float, writes: list[str], after: float | None) -> None:
    if result.failed:
        state.log.error(
            "Try %d failed, the next is in %.1f s: %s",
            state.claim.attempt,
            after,
            f"{result.message}\n{result.traceback}".rstrip(),
        )
    elif result.outcome == "terminal":
        state.log.error("Stalled: %s", result.message)
    else:
        level = logging.INFO if writes else logging.DEBUG
        if state.log.isEnabledFor(level):
            details = "; ".join(filter(None, [result.message, ", ".join(writes[:MAX_WRITES_SHOWN])]))
            state.log.log(
                level, "%s in %.0f ms%s", result.outcome.capitalize(), took * 1000, details and f": {details}"
            )
