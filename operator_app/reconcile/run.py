"""One run: the steps before and after the author's function.

The thread that calls `execute` does all of it, unless the function outlasts its timeout. Then another thread calls
`time_out`, and takes over what is left.
"""

import inspect
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from operator_app.common.event_loop import AsyncCall
from operator_app.common.tracebacks import TimedOut, current_stack
from operator_app.core.controller import Handler, handler
from operator_app.core.errors import ApiError, LeaseLost, Superseded, Terminal, WritesHeld
from operator_app.reconcile.context import Context
from operator_app.reconcile.fights import find_rival, is_new_fight
from operator_app.reconcile.results import Result, result_for, returned
from operator_app.reconcile.state import RunState
from operator_app.reconcile.status_writer import StatusWriter
from operator_app.store.entries import Entry
from operator_app.store.records import Rival


class TakenOver(BaseException):
    """Another thread has ended this run, so its own thread has nothing more to do."""


class Run:
    def __init__(self, state: RunState) -> None:
        self.state = state
        self.status_writer = StatusWriter(state)
        self.deadline: float | None = None  # Set while the author's function runs.
        self.timed_out = False
        self.error: BaseException | None = None  # What ended it.
        self.rival: Rival | None = None
        self.began_fight = False
        self.async_call: AsyncCall | None = None  # Set if the function is async.

    def execute(self) -> Result:
        try:
            result = self._work()
        except TakenOver:
            raise
        except BaseException as error:
            self.error = error
            result = self._result_for(error)
        return self._conclude(result)

    def lose_lease(self) -> None:
        """From another thread."""
        self.state.interrupted.set()
        if self.async_call:
            self.async_call.cancel()

    def time_out(self, thread: threading.Thread, stop_thread: Callable[[], None]) -> Result | None:
        """Take the run from its thread and end it. Returns None if the function has ended after all."""
        state, stack = self.state, current_stack(thread, self.async_call)
        state.interrupted.set()  # Ends any wait inside a `ctx` call, which holds the lock.
        with state.lock:
            state.interrupted.clear()
            if not state.is_open:
                return None
            state.is_open, self.timed_out = False, True
            stop_thread()
            if self.async_call:
                self.async_call.cancel()
        message = f"The run did not end within its timeout of {state.controller.timeout:g} s."
        return self._conclude(self._result_for(TimedOut(message, stack)))

    def _work(self) -> Result:
        state = self.state
        primaries, key = state.view.sources[0], state.claim.key
        state.view.verify_unacknowledged_writes(state.claim.unacknowledged)
        if state.claim.primary is None:
            return self._release_stray(state.view.refresh(primaries, key))
        self.status_writer.report_lost_runs(state.claim.primary)
        if state.finalizer.for_cleanup and not state.claim.primary.head.deleting:
            state.finalizer.add(for_children=False)
        state.finalizer.remove_inherited()
        if primaries.holds_secrets:
            state.view.manifest(primaries, primaries.seen[key])
        primary = primaries.seen[key]
        if primary is None or primary.head.uid != state.writes.primary_uid:
            raise Superseded("The primary is gone.")
        if primary.head.deleting:
            return self._finalize(primary)
        state.begin(primary)
        if self._reconcile(primary) and (primary := primaries.seen[key]) and not primary.head.deleting:
            state.pruner.update_finalizer(primary)
        return returned()

    def _reconcile(self, primary: Entry) -> bool:
        """Call the function, and prune. Returns False if the pruning had to be left out."""
        state = self.state
        state.holds.begin(primary, sees_all=not state.pruner.may_have_hidden_children(primary))
        if state.controller.kind.spec:
            _ = state.primary_spec  # An invalid spec stalls the run before the function sees it.
        try:
            self._call(handler(state.controller, "reconcile"), "reconcile")
        except Exception:
            with suppress(ApiError, WritesHeld):  # The function's own error is the one to report.
                state.ties.repair_created()
            raise
        state.ties.repair_created()
        state.children.require_all_applied()
        # After a failed `ctx` call that the author caught, a child may be missing only because of that failure.
        if state.call_failure is None:
            state.pruner.prune()
        return state.call_failure is None

    def _release_stray(self, primary: Entry | None) -> Result:
        """The primary is outside the selector or the namespaces, so it is no longer ours to reconcile."""
        state = self.state
        seen = state.view.sources[0].seen
        if primary and (seen[primary.key] is None or state.claim.namespace_left):
            state.writes.primary_uid = primary.head.uid
            if primary.head.deleting:
                seen[primary.key] = primary  # So that cleanup may patch it, and report on it.
                return self._finalize(primary)
            try:
                state.finalizer.remove(primary, deleting=False)
            except Superseded:
                return Result("conflict", "retrying", again="conflict")
        why = "its namespace has left" if state.claim.namespace_left else "it has left the selector"
        return Result("released", "waiting", why)

    def _finalize(self, primary: Entry) -> Result:
        state = self.state
        if state.finalizer.holds_up(primary):
            state.begin(primary)
            if cleanup := handler(state.controller, "cleanup"):
                self._call(cleanup, "cleanup")
            primary = state.view.sources[0].seen[primary.key] or primary
            is_orphaning = primary.head.orphaning or state.reader.was_orphaning(primary.head.uid)
            if state.finalizer.is_on(primary) and not is_orphaning:
                state.pruner.delete_unreferenced(primary)
            state.events.post(primary)
        awaited = state.finalizer.remove(primary, deleting=True)
        message = f"it is being deleted, and waits for {awaited}" if awaited else "it is deleted"
        return Result("released", "waiting", message)

    def _call(self, function: Handler | None, role: str) -> None:
        assert function is not None
        state = self.state
        state.is_open, self.deadline = True, time.monotonic() + state.controller.timeout
        try:
            value: Any = function(self._first_argument(), Context(state))
            if inspect.isawaitable(value):
                value = self._await(AsyncCall(value))
        finally:
            with state.lock:
                if self.timed_out:
                    raise TakenOver
                state.is_open, self.deadline = False, None
        if state.fatal_failure:
            raise state.fatal_failure
        if value is not None:
            raise Terminal(
                f"{role} returned {type(value).__name__}; it must return None and put results in ctx.status."
            )
        state.status.check()

    def _first_argument(self) -> Any:
        return self.state.primary.manifest()

    def _write_status(self, result: Result) -> Result:
        return self.status_writer.write(result)

    def _await(self, call: AsyncCall) -> Any:
        self.async_call = call
        try:
            return call.wait()
        finally:
            if call.is_cancelled:  # Even if the function caught that and returned, since it may have left children out.
                raise LeaseLost("The run lost its lease.")

    def _result_for(self, error: BaseException) -> Result:
        state = self.state
        if state.fatal_failure and not isinstance(error, TimedOut):
            error = state.fatal_failure
        result = result_for(error, state.claim.attempt, is_refreshed=error is state.edits.refreshed_conflict)
        if isinstance(error, LeaseLost) and state.interrupted.is_set():
            result.message = "The run lost its lease."
        return result

    def _conclude(self, result: Result) -> Result:
        """Write the status and the Events. A failure to do so fails a run that had not failed already."""
        if result.verdict and not self.state.has_begun and self.state.claim.primary:
            self.state.begin(self.state.claim.primary)  # It failed before the function was called.
        if not (result.may_write and self.state.has_begun):
            return result
        try:
            result = self._write_status(result)
            self._look_for_rival()
            self.state.events.post(self.state.primary)
        except Superseded:
            pass
        except (Exception, LeaseLost) as error:
            if not result.failed:
                return self._result_for(error)
        return result

    def _look_for_rival(self) -> None:
        state = self.state
        self.rival = find_rival(state.claim, state.writes.made, state.redact)
        self.began_fight = is_new_fight(self.rival, state.claim.fighting_for, state.memo)
        if self.began_fight:
            state.log.warning("Fighting %s.", self.rival)
            state.events.add("Fighting", f"Fighting {self.rival}. Runs are held back until that stops.", warning=True)
