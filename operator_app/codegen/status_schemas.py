"""The schema of a status: the author's model, if there is one, and the fields that the framework writes."""

from collections.abc import Callable

from pydantic import BaseModel

from operator_app.codegen.defaults import FREE_FORM, Schema
from operator_app.codegen.extensions import VALIDATIONS
from operator_app.codegen.schemas import Converted, structural_schema

_DEMANDS = ("required", "allOf", "minProperties")
_TEXT = {"type": "string"}
_CONDITION = {
    "type": "object",
    FREE_FORM: True,  # Another controller's conditions may have more.
    "properties": {
        **dict.fromkeys(("type", "status", "reason", "message", "lastTransitionTime"), _TEXT),
        "observedGeneration": {"type": "integer"},
    },
}
_FRAMEWORK_FIELDS = {
    "observedGeneration": {"type": "integer", "description": "The generation that this status is about."},
    "conditions": {"type": "array", "items": _CONDITION, "description": "Ready is True once the spec is in effect."},
}


def status_schema(model: type[BaseModel] | None, *, is_written: bool, max_size: int) -> Converted:
    schema: Schema = {"type": "object", FREE_FORM: True}
    notes: list[str] = []
    if model:
        schema, notes = structural_schema(model, "status", max_size)
        if "properties" not in schema:
            raise ValueError(f"its status model {model.__name__} has no fields; add some, or remove status=.")
        # A run that fails has to be able to say so, before it has a value for any field.
        schema = {key: part for key, part in _at_every_level(_for_nulls, schema).items() if key not in _DEMANDS}
        schema["properties"] |= _FRAMEWORK_FIELDS
    if is_written:
        # The server checks the rules on the default as it is written, without the defaults of its fields.
        fields = schema["properties"].items() if VALIDATIONS in schema else ()
        defaults = {name: field["default"] for name, field in fields if "default" in field}
        # Flux and Helm take an object with no status for ready. If nothing wrote a status, they would wait for ever.
        schema["default"] = defaults | {"observedGeneration": -1}
    return Converted(schema, notes)


def _for_nulls(schema: Schema) -> Schema:
    """None is written by leaving the field out, which the server must neither refuse nor fill with a default."""
    copy = {key: part for key, part in schema.items() if not (key == "default" and schema.get("nullable"))}
    if required := [name for name in copy.pop("required", ()) if not schema["properties"][name].get("nullable")]:
        copy["required"] = required
    return copy


def _at_every_level(change: Callable[[Schema], Schema], schema: Schema) -> Schema:
    inner: Schema = {
        key: _at_every_level(change, schema[key]) for key in ("items", "additionalProperties") if key in schema
    }
    if "properties" in schema:
        inner["properties"] = {name: _at_every_level(change, one) for name, one in schema["properties"].items()}
    return change(schema | inner)
