"""`ctx.status` as an instance of the Kind's `status` model.

Only what the function changes in it is written. So a field that the model does not know, or cannot read, is not lost.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError

from operator_app.core import any_json
from operator_app.core.errors import Terminal
from operator_app.core.values import Manifest
from operator_app.reconcile.conditions import FRAMEWORK_FIELDS, conditions_of, with_conditions
from operator_app.reconcile.documents import difference, is_same, merged, with_defaults


class TypedStatus:
    def __init__(self, model: type[BaseModel], stored: Manifest) -> None:
        self.unreadable: dict[str, str] = {}  # The model's name for each stored field that it cannot read.
        self._model = model
        self._stored = stored
        self._keys = {field.serialization_alias or name: name for name, field in model.model_fields.items()}
        self.value: Any = self._read()
        self._as_read = self._dump()

    def changes_made_to(self, status: Manifest) -> tuple[Manifest, Manifest]:
        """`status` with the function's changes, and the model's defaults that the stored status lacks."""
        before, after = self._as_read, self._dump()
        changes = difference(before, after)
        for key, name in self.unreadable.items():
            if key in changes or name in self.value.model_fields_set:
                status, changes[key] = merged(status, {key: None}), after.get(key)
        old, new = conditions_of(before), conditions_of(after)
        conditions = {type: new.get(type) for type in old | new if not is_same(old.get(type), new.get(type))}
        defaults = difference(self._stored, with_defaults(self._stored, _authors_part(after)))
        return with_conditions(merged(status, _authors_part(changes)), conditions), defaults

    def _read(self) -> BaseModel:
        known = {key: part for key, part in self._stored.items() if key in self._keys or key not in FRAMEWORK_FIELDS}
        with suppress(ValidationError):
            return _validated(self._model.model_validate_json, known)
        # A new object lacks the required fields, and an earlier release may have stored another type. Neither may
        # stall the run, since only a run can mend the status.
        values = {}
        for key in self._keys.keys() & known.keys():
            name = self._keys[key]
            annotation: Any = self._model.model_fields[name].annotation
            try:
                values[name] = _validated(TypeAdapter(annotation).validate_json, known[key])
            except ValidationError:
                self.unreadable[key] = name
        return self._model.model_construct(**values)

    def _dump(self) -> Manifest:
        if not isinstance(self.value, self._model):
            raise Terminal(f"ctx.status must be a {self._model.__name__}, not {type(self.value).__name__}.")
        try:
            # A value of the wrong type is sent as it is, and the server's refusal names it.
            return self.value.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)
        except PydanticSerializationError as error:
            raise Terminal(f"ctx.status is not JSON: {error}.") from None


def _authors_part(status: Manifest) -> Manifest:
    return {key: part for key, part in status.items() if key not in FRAMEWORK_FIELDS}


def _validated(validate: Callable[[bytes], Any], value: Any) -> Any:
    """None is stored by leaving the field out, so it is tried for each required field that is missing."""
    text = any_json.dumps(value)
    try:
        return validate(text)
    except ValidationError as error:
        completed = any_json.loads(text)
        for *parents, name in (problem["loc"] for problem in error.errors() if problem["type"] == "missing"):
            with suppress(LookupError, TypeError):
                parent = completed
                for step in parents:
                    parent = parent[step]
                parent[name] = None
    return validate(any_json.dumps(completed))
