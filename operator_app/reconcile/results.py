"""How a run ended, and what that causes."""

from dataclasses import dataclass

from operator_app.common.backoff import backoff
from operator_app.common.tracebacks import TimedOut, traceback_of
from operator_app.core.errors import (
    ApiError,
    LeaseLost,
    NotOwned,
    Parked,
    Refused,
    Skip,
    Stopped,
    Superseded,
    Terminal,
    Unchangeable,
    Waiting,
)
from operator_app.external.fetching import FetchFailed
from operator_app.reconcile.conditions import Verdict
from operator_app.store.errors import StoreError
from operator_app.store.records import State

FIRST_BACKOFF, MAX_BACKOFF = 0.5, 300.0


@dataclass
class Result:
    outcome: str  # For the history.
    state: State
    message: str = ""
    verdict: Verdict | None = None  # None leaves the framework's status fields alone.
    retry_after: float | None = None
    again: str | None = None  # Why it runs again at once, if it does.
    failed: bool = False
    traceback: str = ""

    @property
    def may_write(self) -> bool:
        return self.outcome not in ("interrupted", "superseded")


def returned() -> Result:
    return Result("returned", "ready", verdict=Verdict(True, "Reconciled"))


def result_for(error: BaseException, attempt: int, *, is_refreshed: bool) -> Result:
    """`is_refreshed`: the error is a conflict, and the cache already has the newer object."""
    message = _text(error)
    if isinstance(error, Waiting):
        return Result("waiting", "waiting", message, Verdict(False, "Waiting", message), error.retry_after)
    if isinstance(error, Skip):
        return Result("skipped", "waiting", f"its last run was skipped: {message}", Verdict(None, "Skipped", message))
    if isinstance(error, Stopped):
        return Result("stopped", "waiting", message, Verdict(False, "Waiting", message))
    if isinstance(error, Parked):
        return Result("parked", "blocked", message)
    if isinstance(error, Superseded):
        return Result("superseded", "waiting", message, retry_after=5.0)
    if isinstance(error, LeaseLost | StoreError):
        return Result("interrupted", "retrying", message, retry_after=backoff(1, first=1, maximum=1))
    if is_refreshed:
        return Result("conflict", "retrying", message, again="conflict")
    stack = "" if isinstance(error, NotOwned) else traceback_of(error)
    if isinstance(error, Terminal):
        # An upgrade of the cluster, or of a CRD that the informers may not watch, wakes nobody.
        retry = MAX_BACKOFF if isinstance(error, Refused) and not isinstance(error, Unchangeable) else None
        verdict = Verdict(False, "Terminal", message)
        return Result("terminal", "stalled", message, verdict, retry, traceback=stack)
    if not isinstance(error, ApiError | NotOwned | TimedOut | FetchFailed):
        message = f"{type(error).__name__}: {message}".removesuffix(": ")
    reason = type(error).__name__ if isinstance(error, NotOwned | TimedOut) else "Error"
    wait = backoff(attempt, error, first=FIRST_BACKOFF, maximum=MAX_BACKOFF)
    return Result("error", "retrying", message, Verdict(False, reason, message), wait, failed=True, traceback=stack)


def _text(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return type(error).__name__
