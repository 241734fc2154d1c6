"""Writes the primary's status when a run ends, and reports what the API server refuses or drops of it."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from operator_app.core.digests import digest
from operator_app.core.errors import ApiError, Terminal
from operator_app.core.values import Manifest
from operator_app.kube.resource import is_builtin_group
from operator_app.reconcile import status_refusals
from operator_app.reconcile.conditions import (
    FRAMEWORK_FIELDS,
    MAX_MESSAGE_LENGTH,
    Verdict,
    conditions_of,
    is_true,
    stamped,
    status_of,
    without_messages,
)
from operator_app.reconcile.documents import difference, is_same
from operator_app.reconcile.readiness import Readiness
from operator_app.reconcile.results import Result, result_for
from operator_app.reconcile.state import RunState
from operator_app.reconcile.status_losses import dropped_paths, spelled
from operator_app.reconcile.status_sharing import verdict_type
from operator_app.store.entries import Entry

# For a primary that other finalizers still hold.
CLEANED_UP = Verdict(False, "Waiting", "it is being deleted")
# A single run that reports nothing may be the fault of its worker, not of its primary.
MAX_UNREPORTED_FAILURES = 2
LOST_RUNS = Verdict(False, "Error", "The last runs failed and could not report why.")
# Two of these fit in the message of a run's record.
MAX_CAUSE_LENGTH = 450
# An error whose text differs each time, as by a request id, would otherwise cost a write on every retry.
NEW_MESSAGE_EVERY_MS = 60_000
_FAILURE_WRITTEN_AT = "failed@"
# Makes the status to write, given the generation to state in it.
_Compose: TypeAlias = Callable[[Readiness, int | None], Manifest]


class StatusWriter:
    def __init__(self, state: RunState) -> None:
        # Set once the schema is seen to change a status: the framework's fields that it drops, if any.
        self.dropped: list[str] | None = None
        self._state = state
        self._source = state.view.sources[0]
        self._sent: Manifest = {}
        self._has_failed = False

    def write(self, result: Result) -> Result:
        """Write the status if it changed. Returns the run's result, which is a failure if the write failed."""
        state, self._has_failed = self._state, result.failed
        try:
            state.status.check()
        except Terminal as error:
            state.log.error("%s", error)
        if not state.view.spec.status:
            if state.status.is_set:
                state.log.warning("ctx.status was changed but is not written; pass status=True to the Controller.")
            return result
        self._warn_of(
            state.status.unstorable, "A status of %s cannot hold what ctx.status has at %s, so it is left out."
        )
        self._warn_of(
            state.status.unreadable, "The status model of %s cannot read what is stored at %s, so runs do not see it."
        )
        try:
            self._send(partial(self._whole_status, CLEANED_UP if result.outcome == "released" else result.verdict))
        except ApiError as error:
            return self._fail(result, error)
        return result

    def report_lost_runs(self, primary: Entry) -> None:
        """Before a run: one that kills its worker reports nothing, which would leave `Ready=True` standing."""
        state = self._state
        if state.claim.attempt <= MAX_UNREPORTED_FAILURES or not state.view.spec.status:
            return
        if is_true(conditions_of(status_of(primary.manifest())).get("Ready")):
            state.begin(primary)
            self._send_smallest(LOST_RUNS)

    def _whole_status(self, verdict: Verdict | None, readiness: Readiness, stamp: int | None) -> Manifest:
        """Without a verdict the run will be repeated, so the framework's part stays as it is."""
        author = self._state.status
        status = stamped(author.on_top_of(readiness.current), author.set_types - author.summaries.keys(), stamp)
        if verdict is None:
            return status
        verdict = verdict._replace(message=self._state.redact(verdict.message, MAX_MESSAGE_LENGTH))
        return readiness.concluded(status, verdict, author.summaries, stamp)

    def _fail(self, result: Result, error: ApiError) -> Result:
        state, is_refusal = self._state, status_refusals.is_refusal(error)
        self._has_failed = True
        what = (
            f"refused {status_refusals.refused_paths(error, self._sent)}" if is_refusal else "did not take the status"
        )
        cause = state.redact(f"The API server {what}: {error}", MAX_CAUSE_LENGTH).removesuffix(".")
        if is_refusal and result.verdict is None:
            state.log.warning("%s.", cause)  # The function was cut short, and the next run may complete the status.
            return result
        own = f"The run's own result: {result.outcome}: {state.redact(result.message, MAX_CAUSE_LENGTH)}"
        message = f"{cause}. {own.removesuffix(': ')}"
        if is_refusal:
            self._send_smallest(Verdict(False, "Error", message))
        failure = ApiError(message, status=error.status, retry_after=error.retry_after)
        return replace(result_for(failure, state.claim.attempt, is_refreshed=False), traceback=result.traceback)

    def _send_smallest(self, verdict: Verdict) -> None:
        """Write nothing but the verdict, and less and less of that until the server takes it."""
        state = self._state
        own_type = verdict_type(state.controller.name)
        current = status_of((self._source.seen.get(state.claim.key) or state.primary).manifest())
        fallback = status_refusals.Fallback(state.status.on_top_of(current), current, own_type)

        def compose(readiness: Readiness, stamp: int | None) -> Manifest:
            concluded = readiness.concluded(readiness.current, fallback.noted_in(verdict), {}, stamp)
            return fallback.status_for(concluded, readiness.current, is_ours="Ready" not in readiness.foreign)

        while True:
            try:
                return self._send(compose)
            except ApiError as error:
                if not fallback.try_another(error):
                    state.log.warning("Ready=False could not be written either: %s", error)
                    return

    def _send(self, compose: _Compose) -> None:
        state, readiness, is_sent = self._state, None, False

        def patch_for(_: Manifest) -> Manifest | None:
            nonlocal readiness, is_sent
            readiness, is_sent = None, False
            live = self._source.seen.get(state.claim.key)  # Unlike the manifest, this knows the field managers.
            if live is None:
                return None  # It has left the selector.
            readiness = Readiness(state, live)
            status = self._storable(compose(readiness, readiness.generation))
            if is_same(status, readiness.current) or state.memo.recall(self._outcome(status, readiness.current)):
                return None
            if self._may_keep_message(status, readiness.current):
                return None
            if readiness.generation_after_write != readiness.generation:
                status = self._storable(compose(readiness, readiness.generation_after_write))
            self._sent, is_sent = status, True
            return {"status": difference(readiness.current, status)}

        if (live := self._source.seen.get(state.claim.key)) is None:
            return
        written = state.writes.change_primary(live, "status", patch_for)
        if readiness is None:
            return
        stored = status_of(written.manifest()) if is_sent else readiness.current
        readiness.authorship.remember(stored)
        self._warn_of_others(readiness)
        if is_sent and self._has_failed:
            state.memo.set_value(_FAILURE_WRITTEN_AT, str(state.claim.now))
        if is_sent and not is_same(stored, self._sent):
            self._learn_schema(stored)

    def _may_keep_message(self, status: Manifest, current: Manifest) -> bool:
        """Whether a retry has failed again, with nothing new to report but the text of its error."""
        state = self._state
        if not (self._has_failed and state.claim.attempt > 1):
            return False
        if state.claim.now - int(state.memo.value(_FAILURE_WRITTEN_AT) or 0) >= NEW_MESSAGE_EVERY_MS:
            return False
        types = ("Ready", verdict_type(state.controller.name))
        return is_same(without_messages(status, types), without_messages(current, types))

    def _storable(self, status: Manifest) -> Manifest:
        return {key: value for key, value in status.items() if key not in self._source.facts.dropped}

    def _outcome(self, desired: Manifest, stored: Manifest) -> str:
        """For the memo: "sending this status gave that one"."""
        timeless = [{**one, "lastTransitionTime": None} for one in conditions_of(desired).values()]
        return digest([{**desired, "conditions": timeless}, stored, self._source.facts.schema])

    def _learn_schema(self, stored: Manifest) -> None:
        """The schema dropped or defaulted something, and would do the same to the next write."""
        sent = self._sent
        ours = [field for field in FRAMEWORK_FIELDS if sent.get(field) and field not in stored]
        rest = {key: value for key, value in sent.items() if key not in ours}
        self._state.memo.add(self._outcome(rest, stored))
        self.dropped = [*self._source.facts.dropped, *ours]
        lost = dropped_paths(rest, stored, omits_empty=is_builtin_group(self._source.kind.group))
        self._warn_of(
            [*(f"status.{field}" for field in ours), *lost], "The schema of %s drops %s; add that to the CRD."
        )

    def _warn_of(self, paths: list[str], message: str) -> None:
        """Once for each path, however many objects or items of a list have it."""
        ref = self._source.ref
        general = dict.fromkeys(re.sub(r"\[\d+\]", "[*]", path) for path in paths)
        if general and self._state.writer.is_first_to_warn(f"{ref.id} loses {path}" for path in general):
            self._state.warnings.add(message % (ref.name, spelled([*general])))

    def _warn_of_others(self, readiness: Readiness) -> None:
        state, others = self._state, ", ".join(sorted({*readiness.foreign.values()}))
        if others and state.writer.is_first_to_warn([f"{state.controller.name} meets a foreign status"]):
            state.warnings.add(
                f"The status of {self._source.ref.name} is written by {others}, and is left as it is unless a run "
                "fails; pass status=True to the Controller to take Ready over, or status=False never to write it."
            )
