"""A run whose primary is a row. It differs in where the primary comes from, and in where its status goes."""

from dataclasses import replace
from functools import partial
from typing import Any

from django.db import DataError, IntegrityError

from operator_app.core import any_json
from operator_app.core.controller import handler
from operator_app.core.errors import Terminal, Waiting
from operator_app.core.rows import Row, RowHold
from operator_app.core.values import Manifest
from operator_app.reconcile.conditions import MAX_MESSAGE_LENGTH, Verdict, conditions_of, is_true, with_conditions
from operator_app.reconcile.documents import is_same
from operator_app.reconcile.holds import Unwanted
from operator_app.reconcile.readiness import with_authors_word
from operator_app.reconcile.results import Result, result_for, returned
from operator_app.reconcile.run import Run
from operator_app.reconcile.state import RunState
from operator_app.reconcile.status_losses import spelled
from operator_app.reconcile.status_writer import LOST_RUNS, MAX_CAUSE_LENGTH, MAX_UNREPORTED_FAILURES
from operator_app.store.entries import Entry
from operator_app.store.holds import CAUSES


def new_run(state: RunState) -> Run:
    return RowRun(state) if state.controller.rows else Run(state)


class RowRun(Run):
    _row = Row(None, "", {}, is_status_stored=False)  # Until it is read.

    def _work(self) -> Result:
        state, primary = self.state, self.state.claim.primary
        assert primary  # Only an object with a finalizer is ever claimed without being in the cache.
        state.view.verify_unacknowledged_writes(state.claim.unacknowledged)
        row = self._row = state.reader.fetch_row(primary)
        state.name, state.primary_spec = row.key, row.instance
        state.begin(Entry(primary.key, primary.raw_head, any_json.dumps(primary.manifest() | {"status": row.status})))
        if primary.head.deleting:
            return self._finalize(primary)
        if row.problem:
            raise Terminal(row.problem)
        if row.awaits_key:
            raise Waiting(f"a deleted row had the key {row.key!r}, and is not cleaned up yet")
        if state.claim.attempt > MAX_UNREPORTED_FAILURES and is_true(conditions_of(row.status).get("Ready")):
            self._write_verdict(LOST_RUNS)
        self._reconcile(primary)
        return returned()

    def _finalize(self, primary: Entry) -> Result:
        state = self.state
        cleanup = self._row.instance and handler(state.controller, "cleanup")
        if self._row.hold:
            self._require_approval(primary, self._row.hold, has_cleanup=bool(cleanup))
        if cleanup:
            self._call(cleanup, "cleanup")
            state.reader.fetch_row(primary)  # It may have come back meanwhile.
        state.pruner.delete_unreferenced(primary)
        state.writer.release_row()
        return Result("released", "waiting", "it is deleted")

    def _require_approval(self, primary: Entry, cause: RowHold, *, has_cleanup: bool) -> None:
        state = self.state
        doomed = [*state.pruner.unreferenced(primary)]
        # With no child in sight, the hold is on the row itself.
        if not doomed and (has_cleanup or state.pruner.may_have_hidden_children(primary)):
            doomed = [Unwanted(state.view.sources[0], primary)]
        if state.holds.decide_deletion(doomed, cause):
            state.pruner.report_new_holds()
            raise Waiting(f"its deletion is held until all of its held prunes are approved, because {CAUSES[cause]}")
        if doomed:
            state.writer.approve_row_deletion()

    def _first_argument(self) -> Any:
        return self._row.instance

    def _write_status(self, result: Result) -> Result:
        state = self.state
        try:
            state.status.check()
        except Terminal as error:
            state.log.error("%s", error)
        if state.status.unstorable:
            state.warnings.add_once(f"A status cannot hold what ctx.status has at {spelled(state.status.unstorable)}.")
        # A deleted row's last status stays as it was, but for what `cleanup` notes in it.
        change = partial(self._whole_status, None if state.primary.head.deleting else result.verdict)
        if self._row.is_status_stored and is_same(change(self._row.status), self._row.status):
            return result
        try:
            state.writer.change_row_status(change)
        except (DataError, IntegrityError) as error:
            cause = state.redact(" ".join(str(error).split()), MAX_CAUSE_LENGTH)
            own = f"{result.outcome}: {state.redact(result.message, MAX_CAUSE_LENGTH)}".removesuffix(": ")
            verdict = Verdict(False, "Error", f"The database refused the status: {cause}. The run's own result: {own}")
            self._write_verdict(verdict)
            failure = result_for(error, state.claim.attempt, is_refreshed=False)
            return replace(failure, message=verdict.message, traceback=result.traceback)
        return result

    def _whole_status(self, verdict: Verdict | None, current: Manifest) -> Manifest:
        author = self.state.status
        status = author.on_top_of(current)
        return self._concluded(verdict, author.summaries, status) if verdict else status

    def _write_verdict(self, verdict: Verdict) -> None:
        self.state.writer.change_row_status(partial(self._concluded, verdict, {}))
        self._row = self._row._replace(is_status_stored=False)

    def _concluded(self, verdict: Verdict, own: dict[str, Manifest], status: Manifest) -> Manifest:
        message = self.state.redact(verdict.message, MAX_MESSAGE_LENGTH).replace("\0", "")  # PostgreSQL refuses a NUL.
        verdict, own = with_authors_word(verdict._replace(message=message), own)
        stalled = verdict._replace(ready=True).as_condition("Stalled", status) if verdict.stalled else None
        return with_conditions(status, {"Ready": verdict.as_condition("Ready", status), "Stalled": stalled, **own})
