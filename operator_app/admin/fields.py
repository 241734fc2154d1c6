"""Form fields whose rules come from the models in `operations.inputs`, which REST also validates with."""

import json
from typing import Any

import pydantic
from django import forms

from operator_app.operations import inputs

_HTML_ATTRIBUTES = {"maxLength": "maxlength", "minimum": "min", "maximum": "max"}


class InputField(forms.Field):
    """One field of an input model. The widget gets the same limits, so the browser checks them too."""

    def __init__(self, model: type[inputs.Input], name: str, **options: Any) -> None:
        field, schema = model.model_fields[name], model.field_schema(name)
        if schema.get("type") in ("integer", "number"):
            options.setdefault("widget", forms.NumberInput({"step": 1 if schema["type"] == "integer" else "any"}))
        super().__init__(required=field.is_required(), **options)
        self.widget.attrs |= {html: schema[rule] for rule, html in _HTML_ATTRIBUTES.items() if rule in schema}
        self._default = field.default
        self._adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(field.rebuild_annotation())

    def clean(self, value: str | None) -> Any:
        self.validate(value)
        if not value:
            return self._default
        try:
            return self._adapter.validate_python(self.to_python(value))
        except pydantic.ValidationError as error:
            raise forms.ValidationError([inputs.message(one) for one in error.errors()]) from None


class JsonInputField(InputField):
    """Django's JSONField treats `null`, `[]` and `{}` as a missing value, and each of them can be pushed."""

    def to_python(self, value: Any) -> Any:
        if len(value.encode()) > inputs.MAX_BYTES:
            raise forms.ValidationError(f"It is too large; the size limit is {inputs.MAX_BYTES} bytes.")
        try:
            return json.loads(value)
        except (ValueError, RecursionError) as error:
            raise forms.ValidationError(f"It is not valid JSON ({error}); text needs double quotes.") from None
