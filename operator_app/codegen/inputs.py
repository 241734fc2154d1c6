"""pydantic's JSON schema of a model, plus what it leaves out about the input that the model accepts."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import orjson
from pydantic import ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import PydanticSerializationError, SchemaValidator, core_schema, to_jsonable_python

from operator_app.core.rules import rules_of, with_rules

# On a model: by property, each path at which the model looks for that field, if there is more than the property.
PATHS = "x-paths"
# On a model: the fields that it accepts and the author has hidden from its schema.
HIDDEN = "x-hidden"
# On a model: the author's code sees the raw input, so it may read any name.
READS_RAW = "x-reads-raw"
# Beside a default: the ways to write it in JSON that the model reads back as that default.
SPELLINGS = "x-spellings"
# Beside a pattern that Python's `re` matches: its flags.
PYTHON_FLAGS = "x-python-flags"


class InputSchema(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._core_definitions: list[Any] = []
        self._core_config: Any = {}  # That of the model whose fields are being read.

    def definitions_schema(self, schema: Any) -> JsonSchemaValue:
        self._core_definitions = schema["definitions"]
        return super().definitions_schema(schema)

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        result = self._configured(super().model_schema, schema)
        return result | {READS_RAW: True} if schema.get("custom_init") else result

    def dataclass_schema(self, schema: Any) -> JsonSchemaValue:
        return self._configured(super().dataclass_schema, schema)

    def typed_dict_schema(self, schema: Any) -> JsonSchemaValue:
        generate = super().typed_dict_schema
        return self._configured(lambda same: self._with_paths(generate, same), schema)

    def model_fields_schema(self, schema: Any) -> JsonSchemaValue:
        return self._with_paths(super().model_fields_schema, schema)

    def dataclass_args_schema(self, schema: Any) -> JsonSchemaValue:
        return self._with_paths(super().dataclass_args_schema, schema)

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        return super().function_before_schema(schema) | _reads_raw(schema)

    def function_wrap_schema(self, schema: Any) -> JsonSchemaValue:
        return super().function_wrap_schema(schema) | _reads_raw(schema)

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        result, pattern = super().str_schema(schema), schema.get("pattern")
        engine = schema.get("regex_engine", self._core_config.get("regex_engine"))
        if isinstance(pattern, re.Pattern) or (pattern and engine == "python-re"):
            result[PYTHON_FLAGS] = int(re.compile(pattern).flags)
        return result

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().default_schema(schema)
        if result.get("default") is None or "default" not in schema:
            return result
        field = core_schema.definitions_schema(schema["schema"], self._core_definitions)
        validator, default = SchemaValidator(field, self._core_config), schema["default"]
        spellings = [result["default"], *_spellings(default)]
        return result | {SPELLINGS: [one for one in spellings if _reads_as(validator, one, default)]}

    def _configured(self, generate: Callable[[Any], JsonSchemaValue], schema: Any) -> JsonSchemaValue:
        outer, self._core_config = self._core_config, schema.get("config", self._core_config)
        try:
            return with_rules(generate(schema), rules_of(schema.get("cls", object)))
        finally:
            self._core_config = outer

    def _with_paths(self, generate: Callable[[Any], JsonSchemaValue], schema: Any) -> JsonSchemaValue:
        is_list = isinstance(schema["fields"], list)
        fields, paths = {}, {}
        for name, field in ((one["name"], one) for one in schema["fields"]) if is_list else schema["fields"].items():
            found = self._paths(name, field.get("validation_alias"))
            key = next((path[0] for path in found if len(path) == 1), name)
            fields[name], paths[key] = field | {"validation_alias": key}, found
        result = generate(schema | {"fields": [*fields.values()] if is_list else fields})
        shown = result["properties"]
        result[PATHS] = [[key, found] for key, found in paths.items() if key in shown and found != [[key]]]
        result[HIDDEN] = [key for key in paths if key not in shown]
        return result

    def _paths(self, name: str, alias: Any) -> list[list[Any]]:
        config = self._core_config
        if not alias or not config.get("validate_by_alias", True):
            return [[name]]
        paths = [[alias]] if isinstance(alias, str) else alias if isinstance(alias[0], list) else [alias]
        by_name = config.get("validate_by_name") or config.get("populate_by_name")
        return [*paths, [name]] if by_name and [name] not in paths else paths


def _reads_raw(validator: Any) -> JsonSchemaValue:
    # These libraries' validators read no name beyond those that their schemas declare.
    module = str(getattr(validator["function"]["function"], "__module__", ""))
    is_declared = "json_schema_input_schema" in validator or module.startswith(("kubernetes.", "pydantic."))
    return {} if is_declared else {READS_RAW: True}


def _spellings(default: Any) -> Iterator[Any]:
    """pydantic writes a default as output, with computed fields and serialization aliases. Input may have neither."""
    for by_alias in (True, False):
        with suppress(PydanticSerializationError):
            yield to_jsonable_python(default, by_alias=by_alias, round_trip=True, exclude_none=True)


def _reads_as(validator: SchemaValidator, spelling: Any, default: Any) -> bool:
    try:
        read = validator.validate_json(orjson.dumps(spelling))
        # A default need not have its field's type, as in `tier: Tier = "free"`.
        return bool(read == default or read == validator.validate_python(default))
    except (ValidationError, orjson.JSONEncodeError):
        return False
    except Exception:  # The author's validator needs the other fields, so only a plain value can be trusted.
        return bool(spelling == default)
