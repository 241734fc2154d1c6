"""The primary's status: the author's fields, plus those that `kubectl wait`, Flux and Argo CD read."""

import time
from typing import Any, NamedTuple

from operator_app.core.digests import digest
from operator_app.core.errors import Terminal
from operator_app.core.values import Manifest
from operator_app.reconcile.documents import copy_of, difference, merged, without_nulls
from operator_app.reconcile.memo import Memo
from operator_app.reconcile.redaction import Redactor
from operator_app.reconcile.view import SourceView
from operator_app.reconcile.writes import Writes
from operator_app.store.entries import Entry

MAX_MESSAGE_LENGTH = 2000
FRAMEWORK_FIELDS = ("observedGeneration", "conditions")
FRAMEWORK_REASONS = ("Reconciled", "Waiting", "Terminal", "Error", "NotOwned", "TimedOut")


class Verdict(NamedTuple):
    ready: bool
    reason: str
    message: str = ""
    stalled: bool = False


class Status:
    def __init__(self, primary: Entry, source: SourceView, writes: Writes, memo: Memo, redact: Redactor) -> None:
        obj = primary.manifest()
        self.fields: Any = _status_of(primary.manifest())
        # Set once the schema is seen to change a status: the framework's fields that it drops, if any.
        self.dropped: list[str] | None = None
        self._original = _status_of(obj)
        self._given_ready = _by_type(self.fields).get("Ready")
        self._generation: int | None = obj["metadata"].get("generation")
        self._authors_ready = False
        self._primary = primary
        self._source = source
        self._writes = writes
        self._memo = memo
        self._redact = redact
        self._set: set[str] = set()  # The condition types that this run has set.

    @property
    def changed(self) -> bool:
        return bool(self.fields != self._original)

    def set_condition(self, type: str, status: bool | str, reason: str, message: str) -> None:
        text = str(status).capitalize()
        if text not in ("True", "False", "Unknown"):
            raise Terminal(f"The status of a condition is True, False or 'Unknown', not {status!r}.")
        if not (type and reason and isinstance(type, str) and isinstance(reason, str)):
            raise Terminal("A condition needs a type and a reason, each one CamelCase word.")
        before = _by_type(self._original).get(type, {})
        since = before.get("lastTransitionTime") if before.get("status") == text else None
        condition = {
            "type": type,
            "status": text,
            "reason": reason,
            "message": self._redact(str(message), MAX_MESSAGE_LENGTH),
            "lastTransitionTime": since or time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        }
        self.fields["conditions"] = [*(_by_type(self.fields) | {type: condition}).values()]
        self._set.add(type)

    def check(self) -> None:
        """Raise `Terminal`, and go back to the object's own status, if the author's cannot be sent."""
        fields, self.fields = self.fields, copy_of(self._original, "status")
        if not isinstance(fields, dict):
            raise Terminal(f"ctx.status must be a dict, not {type(fields).__name__}.")
        ready = _by_type(fields).get("Ready")
        if ready and ready is not self._given_ready and ready.get("reason") not in FRAMEWORK_REASONS:
            # The author put a Ready condition into ctx.status. Keep it, even if it equals the last run's.
            self._authors_ready = True
        if fields != self._original:
            self.fields = without_nulls(copy_of(fields, "ctx.status"))

    def write(self, verdict: Verdict | None) -> list[str]:
        """Write it if it changed, and return the fields that the CRD's schema dropped.

        Without a verdict, the framework's own fields stay as they are.
        """
        live = self._source.seen.get(self._primary.key)
        if live is None:
            return []
        if verdict:
            self._conclude(verdict)
        desired = self._stamped(self._generation, verdict)
        if desired == self._original or self._memo.recall(self._outcome(desired, self._original)):
            return []
        sent: Manifest = {}

        def patch_for(obj: Manifest) -> Manifest | None:
            nonlocal desired, sent
            if verdict and self._generation and not self._writes.served(self._source).has_status:
                # Without the subresource this very write raises the generation.
                spec_unchanged = _spec(obj) == _spec(self._primary.manifest())
                generation = obj["metadata"]["generation"] + 1 if spec_unchanged else self._generation
                desired = self._stamped(generation, verdict)
            current = _status_of(obj)
            sent = self._rebased(desired, current)
            changes = difference(current, sent)
            return {"status": changes} if changes else None

        written = _status_of(self._writes.change_primary(live, "status", patch_for).manifest())
        return [] if written == sent else self._learn_from(sent, written)

    def _conclude(self, verdict: Verdict) -> None:
        ours, theirs = _by_type(self._original), _by_type(self.fields)
        untouched = theirs.get("Ready", ours.get("Ready")) == ours.get("Ready")
        if untouched and not self._authors_ready and "Ready" not in self._set:
            self.set_condition("Ready", verdict.ready, verdict.reason, verdict.message)
        if verdict.stalled:
            self.set_condition("Stalled", True, verdict.reason, verdict.message)
        elif "Stalled" in theirs and "Stalled" not in self._set:
            self.fields["conditions"] = [one for type, one in _by_type(self.fields).items() if type != "Stalled"]

    def _stamped(self, generation: int | None, verdict: Verdict | None) -> Manifest:
        status = dict(self.fields)
        if generation is not None and verdict:
            status["observedGeneration"] = generation
        if generation is not None and self._set:
            status["conditions"] = [
                {**one, "observedGeneration": generation} if type in self._set else one
                for type, one in _by_type(status).items()
            ]
        return {key: value for key, value in status.items() if key not in self._source.facts.dropped}

    def _rebased(self, desired: Manifest, current: Manifest) -> Manifest:
        """This run's changes, on top of a status that someone else has written meanwhile."""
        if current == self._original:
            return desired
        status = merged(current, difference(self._original, desired))
        before, after = _by_type(self._original), _by_type(desired)
        if before != after:
            theirs = {type: one for type, one in _by_type(current).items() if type in after or type not in before}
            status["conditions"] = [
                *(theirs | {type: one for type, one in after.items() if one != before.get(type)}).values()
            ]
        return status

    def _outcome(self, desired: Manifest, live: Manifest) -> str:
        timeless = [{**one, "lastTransitionTime": None} for one in _by_type(desired).values()]
        return digest([{**desired, "conditions": timeless}, live, self._source.facts.schema])

    def _learn_from(self, sent: Manifest, written: Manifest) -> list[str]:
        """The schema dropped or defaulted something, and would do the same to the next write."""
        lost = sorted(field for field, value in sent.items() if value and field not in written)
        ours = [field for field in FRAMEWORK_FIELDS if field in lost]
        self._memo.add(self._outcome({key: value for key, value in sent.items() if key not in ours}, written))
        self.dropped = [*self._source.facts.dropped, *ours]
        return lost


def _status_of(obj: Manifest) -> Manifest:
    status = obj.get("status")
    return status if isinstance(status, dict) else {}


def _by_type(status: Manifest) -> dict[str, Manifest]:
    conditions = status.get("conditions")
    listed = conditions if isinstance(conditions, list) else ()
    return {str(one.get("type")): one for one in listed if isinstance(one, dict)}


def _spec(obj: Manifest) -> Manifest:
    return {key: value for key, value in obj.items() if key not in ("metadata", "status")}
