"""Verdicts, and the conditions that state them in a status."""

import time
from collections.abc import Collection, Mapping
from typing import NamedTuple

from operator_app.core.values import Manifest
from operator_app.reconcile.documents import is_same

MAX_MESSAGE_LENGTH = 2000
FRAMEWORK_REASONS = ("Reconciled", "Waiting", "Skipped", "Terminal", "Error", "NotOwned", "TimedOut")
FRAMEWORK_FIELDS = ("observedGeneration", "conditions")
SUMMARY_TYPES = ("Ready", "Stalled")
STATES = {"True": True, "False": False, "Unknown": None}


class Verdict(NamedTuple):
    """What a run has to say about its primary."""

    ready: bool | None  # None is Unknown.
    reason: str
    message: str = ""

    @classmethod
    def of(cls, condition: Manifest) -> "Verdict":
        ready = STATES.get(str(condition.get("status")))
        return cls(ready, str(condition.get("reason") or "Unknown"), str(condition.get("message") or ""))

    @property
    def stalled(self) -> bool:
        return self.ready is False and self.reason == "Terminal"

    @property
    def failed(self) -> bool:
        return self.ready is False and self.reason != "Waiting"

    def as_condition(self, type: str, status_before: Manifest) -> Manifest:
        text = "Unknown" if self.ready is None else str(self.ready)
        before = conditions_of(status_before).get(type, {})
        since = before.get("lastTransitionTime") if before.get("status") == text else None
        return {
            "type": type,
            "status": text,
            "reason": self.reason,
            "message": self.message,
            "lastTransitionTime": since or time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        }


def status_of(obj: Manifest) -> Manifest:
    status = obj.get("status")
    return status if isinstance(status, dict) else {}


def conditions_of(status: Manifest) -> dict[str, Manifest]:
    """By type."""
    conditions = status.get("conditions")
    listed = conditions if isinstance(conditions, list | tuple) else ()
    return {str(one.get("type")): one for one in listed if isinstance(one, dict)}


def is_true(condition: Manifest | None) -> bool:
    return condition is not None and Verdict.of(condition).ready is True


def with_conditions(status: Manifest, changes: Mapping[str, Manifest | None]) -> Manifest:
    """A copy in which those types are set, or removed by None. If that changes nothing, the list stays as it is."""
    before = conditions_of(status)
    after = {type: one for type, one in {**before, **changes}.items() if one is not None}
    return {**status} if is_same(after, before) else {**status, "conditions": [*after.values()]}


def stamped(status: Manifest, types: Collection[str], generation: int | None) -> Manifest:
    """A copy in which the conditions of those types name that generation."""
    if generation is None:
        return {**status}
    found = conditions_of(status).items()
    return with_conditions(status, {t: {**one, "observedGeneration": generation} for t, one in found if t in types})


def without_messages(status: Manifest, types: Collection[str]) -> Manifest:
    found = conditions_of(status).items()
    return with_conditions(status, {type: {**one, "message": ""} for type, one in found if type in types})
