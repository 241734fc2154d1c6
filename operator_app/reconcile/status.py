"""`ctx.status` and `ctx.condition`: what the author's function makes of the primary's status.

`status_writer.py` adds the framework's part, and writes the result.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from operator_app.core.errors import Terminal
from operator_app.core.values import Manifest
from operator_app.reconcile.conditions import (
    FRAMEWORK_FIELDS,
    FRAMEWORK_REASONS,
    MAX_MESSAGE_LENGTH,
    STATES,
    SUMMARY_TYPES,
    Verdict,
    conditions_of,
    status_of,
    with_conditions,
)
from operator_app.reconcile.documents import copy_of, difference, is_same, merged, with_defaults, without_nulls
from operator_app.reconcile.redaction import Redactor
from operator_app.reconcile.status_losses import unstorable_paths
from operator_app.reconcile.status_refusals import without_placeholders
from operator_app.reconcile.status_sharing import is_combined, is_verdict_type, verdict_type
from operator_app.store.entries import Entry

if TYPE_CHECKING:
    from pydantic import BaseModel

    from operator_app.reconcile.typed_status import TypedStatus


class Status:
    def __init__(self, primary: Entry, controller: str, model: "type[BaseModel] | None", redact: Redactor) -> None:
        self.was_used = False  # The function has looked at `ctx.status`.
        self.set_types: set[str] = set()  # The conditions that it has set with `ctx.condition`.
        self._original = status_of(primary.manifest())
        self._given = without_placeholders(self._original, verdict_type(controller))
        self._fields: Any = without_placeholders(status_of(primary.manifest()), verdict_type(controller))
        self._given_conditions = conditions_of(self._fields)
        self._model = model
        self._redact = redact

        # Set by `check`, after which a function that has timed out can change nothing more.
        self.summaries: dict[str, Manifest] = {}  # `Ready` and `Stalled`, if the function has set them.
        self.unstorable: list[str] = []  # The paths of values that no status can hold.
        self.unreadable: list[str] = []  # Those of stored values that the model cannot read.
        self._defaults: Manifest = {}
        self._checked = self._given
        self._is_checked = False

    @property
    def fields(self) -> Any:
        self.was_used = True
        return self._typed.value if self._typed else self._fields

    @fields.setter
    def fields(self, fields: Any) -> None:
        self.was_used = True
        if self._typed:
            self._typed.value = fields
        else:
            self._fields = fields

    @cached_property
    def _typed(self) -> "TypedStatus | None":
        if self._model is None:
            return None
        from operator_app.reconcile.typed_status import TypedStatus  # Only typed operators pay for pydantic.

        return TypedStatus(self._model, self._given)

    @property
    def is_set(self) -> bool:
        """Whether the function has changed a field or set a condition."""
        return bool(self.set_types or self.summaries) or not is_same(self._checked, self._given)

    def set_condition(self, type: str, status: bool | str, reason: str, message: str) -> None:
        text = str(status).capitalize()
        if text not in STATES:
            raise Terminal(f"The status of a condition is True, False or 'Unknown', not {status!r}.")
        if not (type and reason and isinstance(type, str) and isinstance(reason, str)):
            raise Terminal("A condition needs a type and a reason, each one CamelCase word.")
        if is_verdict_type(type):
            raise Terminal(f"The condition type {type!r} is the framework's; choose one without that prefix.")
        verdict = Verdict(STATES[text], reason, self._redact(str(message), MAX_MESSAGE_LENGTH))
        self._fields.update(with_conditions(self._fields, {type: verdict.as_condition(type, self._original)}))
        self.set_types.add(type)

    def check(self) -> None:
        """Take in what the function has set. Raises `Terminal`, and takes nothing, if that cannot be sent."""
        if self._is_checked:
            return
        self._is_checked = True
        fields, set_types, self.set_types = self._fields, self.set_types, set()
        if self._typed:
            fields, defaults = self._typed.changes_made_to(fields)
            self._defaults = copy_of(defaults, "ctx.status")
            self.unreadable = [f"status.{key}" for key in self._typed.unreadable]
        if not isinstance(fields, dict):
            raise Terminal(f"ctx.status must be a dict, not {type(fields).__name__}.")
        if not is_same(fields, self._given):
            plain = copy_of(fields, "ctx.status")
            self._checked = _without_new_nulls(plain, self._given)
            self.unstorable = unstorable_paths(plain, self._given)
        self.set_types = set_types
        self.summaries = {
            name: conditions_of(self._checked)[name]
            for name, one in conditions_of(fields).items()
            if name in SUMMARY_TYPES and (name in set_types or self._is_put_in_by_hand(name, one))
        }

    def on_top_of(self, current: Manifest) -> Manifest:
        """The function's changes, made to the status as it is now. Those to the framework's part are left out."""
        changes = difference(self._original, self._checked)
        current = with_defaults(current, self._defaults)  # Never over a value that someone has written meanwhile.
        status = merged(current, {key: changes[key] for key in changes.keys() - {*FRAMEWORK_FIELDS}})
        before, after = conditions_of(self._original), conditions_of(self._checked)
        types = (type for type in before | after if type not in SUMMARY_TYPES and not is_verdict_type(type))
        changed = {type: after.get(type) for type in types if not is_same(after.get(type), before.get(type))}
        return with_conditions(status, changed)

    def _is_put_in_by_hand(self, type: str, condition: Manifest) -> bool:
        """One that equals the last run's counts too, unless it may be a copy of what the framework wrote."""
        if not is_same(condition, conditions_of(self._given).get(type)):
            return True
        may_be_copy = condition.get("reason") in FRAMEWORK_REASONS or is_combined(condition)
        return condition is not self._given_conditions.get(type) and not may_be_copy


def _without_new_nulls(value: Any, before: Any) -> Any:
    """The function's None means "not set". A null that the object already has is someone's value, and stays."""
    if is_same(value, before):
        return value
    if not (isinstance(value, dict) and isinstance(before, dict)):
        return without_nulls(value)
    return {
        key: _without_new_nulls(part, before.get(key))
        for key, part in value.items()
        if part is not None or (key in before and before[key] is None)
    }
