"""What a run that has ended tells Redis and the log."""

import logging
import random
import time
from typing import Any

import orjson

from operator_app.core.signals import run_ended
from operator_app.reconcile.results import Ending
from operator_app.reconcile.run import Run
from operator_app.store import counters

MOST_WRITES_SHOWN = 10


def report(run: Run, ending: Ending) -> dict[str, Any]:
    """Log and count the run, and return the arguments for `Session.finish`."""
    took, whole_run = time.monotonic() - run.started, ending.outcome == "returned"
    message, stack = run.redact(ending.message, 1000), run.redact(ending.traceback, 4000)
    writes = [f"{write.verb} {write.source.use.name} {write.key.lstrip('/')}" for write in run.writer.writes]
    after, timer = _next_timer(run, ending)
    _log(run, ending, took, writes, after)
    _count(run, ending, took, timer)
    more = len(writes) - MOST_WRITES_SHOWN
    history = {
        "at": run.claim.now,
        "ms": round(took * 1000, 1),
        "outcome": ending.outcome,
        "attempt": run.claim.attempt,
        "causes": run.claim.causes,
        "writes": [*writes[:MOST_WRITES_SHOWN], f"and {more} more"] if more > 0 else writes,
        "message": message,
        "traceback": stack,
    }
    run_ended.send(None, controller=run.controller.name, key=run.claim.key, history=history, writes=writes)
    outcome = {
        "state": ending.state,
        "message": message,
        "after": after and after * 1000 + 1,
        "timer": timer,
        "again": ending.again or _own_reason_to_run_again(run, ending),
        "failed": ending.failed,
        "parked": ending.outcome == "parked",
        "released": ending.outcome == "released",
        "wrote": bool(writes),
        "rival": run.rival,
    }
    return {
        "outcome": {name: value for name, value in outcome.items() if value},
        "history": orjson.dumps({name: value for name, value in history.items() if value}).decode(),
        "reads": _subscriptions(run) if whole_run else None,
        "memo": run.memo.encode(whole_run=whole_run),
        "unsure": run.gateway.encoded_unsure(),
        "dropped": run.status.dropped if hasattr(run, "status") else None,
    }


def _next_timer(run: Run, ending: Ending) -> tuple[float | None, str | None]:
    timers = []
    if ending.retry_after is not None:
        timers.append((ending.retry_after, "retry"))
    if run.requeue_after is not None and ending.outcome in ("returned", "waiting"):
        timers.append((run.requeue_after, "requeue"))
    if run.controller.resync and not ending.failed and ending.outcome != "released":
        # Objects that were swept together drift apart.
        timers.append((run.controller.resync * random.uniform(0.9, 1), "resync"))
    if not timers:
        return None, None
    after, timer = min(timers)
    return max(after, 0.001), timer


def _own_reason_to_run_again(run: Run, ending: Ending) -> str | None:
    """The two cases in which a run's own write is meant to wake it (G5)."""
    for write in run.writer.writes:
        if write.after is None and write.verb == "delete" and ending.outcome in ("waiting", "terminal"):
            return "its own delete"
        if write.verb == "patch" and write.source is run.view.sources[0] and write.key == run.claim.key:
            generations = {
                entry.manifest()["metadata"].get("generation") for entry in (write.before, write.after) if entry
            }
            if len(generations) > 1:
                return "its own edit of the spec"
    return None


def _subscriptions(run: Run) -> list[str]:
    # A child wakes its owner by its mark, so a subscription to it would only take up room.
    owned = {f"readers:{source.use.id}\0O{key}" for source in run.view.sources for key in source.applied}
    return [*run.view.subscriptions - owned]


def _count(run: Run, ending: Ending, took: float, timer: str | None) -> None:
    name = run.controller.name
    if ending.outcome in ("error", "terminal"):
        result = "error"
    elif ending.outcome in ("returned", "released", "waiting"):
        result = "requeue_after" if timer in ("retry", "requeue") else "success"
    else:
        result = "requeue"
    counters.add(f"runs|{name}|{result}")
    if ending.outcome == "terminal":
        counters.add(f"terminal|{name}")
    counters.observe("run_time", name, took)
    counters.observe("queue_time", name, run.claim.queued_for / 1000)


def _log(run: Run, ending: Ending, took: float, writes: list[str], after: float | None) -> None:
    if ending.failed:
        run.log.error(
            "Try %d failed, the next is in %.1f s: %s\n%s",
            run.claim.attempt,
            after,
            ending.message,
            ending.traceback.rstrip(),
        )
    elif ending.outcome == "terminal":
        run.log.error("Stalled: %s", ending.message)
    else:
        level = logging.INFO if writes else logging.DEBUG
        if run.log.isEnabledFor(level):
            details = "; ".join(filter(None, [ending.message, ", ".join(writes[:MOST_WRITES_SHOWN])]))
            run.log.log(level, "%s in %.0f ms%s", ending.outcome.capitalize(), took * 1000, details and f": {details}")
