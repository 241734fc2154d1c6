"""Turns a pydantic model into a structural schema, the subset of OpenAPI that a CRD may use.

Where that subset cannot express a rule of the model, the schema accepts more than the model, and the model validates
the spec during the run. A stricter schema would make the API server reject valid objects or silently drop their fields.
"""

import json
from itertools import count
from typing import Any, NamedTuple

from pydantic import BaseModel, PydanticUserError

from operator_app.codegen.defaults import FORMATS, FREE_FORM, INT_OR_STRING, Schema, is_accepted_default
from operator_app.codegen.extensions import Immutability, extensions_of, has_extensions
from operator_app.codegen.inputs import HIDDEN, PATHS, PYTHON_FLAGS, READS_RAW, SPELLINGS, InputSchema
from operator_app.codegen.patterns import MAX_REPEATS, for_go
from operator_app.core.rules import RULES

# `kubectl apply` repeats the whole CRD in an annotation, and an object's annotations may hold 262,144 bytes.
MAX_SIZE = 240_000
MAX_VALUE_SIZE = 50_000  # Of one enum, default or pattern.
_COPIED = ("type", "description", "enum", "minItems", "maxItems", "minProperties", "maxProperties")
_TOO_LARGE = "the CRD would be too large for kubectl apply"


class Converted(NamedTuple):
    schema: Schema
    notes: list[str]  # A sentence for each part of the model that the schema leaves out.


def structural_schema(model: type[BaseModel], part: str = "spec", max_size: int = MAX_SIZE) -> Converted:
    """`part` is `spec` or `status`. Raises `ValueError`, naming the field, for a model that a CRD cannot express."""
    try:
        root = model.model_json_schema(schema_generator=InputSchema)
    except PydanticUserError as error:
        cause = error.message.splitlines()[0].rstrip(".")
        raise ValueError(f"{model.__name__} has no JSON schema ({cause}); use types that JSON can hold.") from None
    schema, notes = _deepest_that_fits(root, root.pop("$defs", {}), part, max_size)
    # A new object has no status, so each of its fields is first set by an update.
    immutability = Immutability(may_be_set_later=part == "status")
    schema = immutability.enforce(schema, part)
    notes += immutability.notes
    if size_of(schema) <= max_size:
        return Converted(schema, notes)
    levels = next(levels for levels in count() if size_of(_described(schema, levels + 1)) > max_size)
    note = f"{part}: only its first {levels} levels have descriptions, because {_TOO_LARGE}."
    return Converted(_described(schema, levels), [*notes, note])


def _deepest_that_fits(root: Schema, definitions: dict[str, Schema], part: str, max_size: int) -> Converted:
    """One level is added at a time, because models that share other models can expand to millions of fields."""
    fitting, cut = Converted({}, []), {}
    for depth in count():
        converter = _Converter(definitions, depth)
        schema = converter.convert(root, part, ())
        if depth and size_of(_described(schema, 0)) > max_size:
            break
        fitting, cut = Converted(schema, [*dict.fromkeys(converter.notes)]), converter.cut
        if not cut:
            return fitting
    for path, model in cut.items():
        if has_extensions(model, definitions):
            raise ValueError(f"the rules in {path} would be lost, because {_TOO_LARGE}; use smaller models.")
    fitting.notes.append(f"{part}: only the model checks the fields below level {depth - 1}, because {_TOO_LARGE}.")
    return fitting


def size_of(value: Any) -> int:
    text = json.dumps(value, separators=(",", ":"))
    return len(text) + 5 * sum(map(text.count, "<>&"))  # Go writes each of these as six characters.


def _described(schema: Schema, levels: int) -> Schema:
    """A copy that has descriptions only in its first levels."""
    copy = {key: value for key, value in schema.items() if key != "description" or levels > 0}
    if "properties" in schema:
        copy["properties"] = {name: _described(one, levels - 1) for name, one in schema["properties"].items()}
    return copy | {key: _described(schema[key], levels) for key in ("items", "additionalProperties") if key in schema}


class _Converter:
    def __init__(self, definitions: dict[str, Schema], depth: int) -> None:
        """A model that is nested in `depth` others becomes a free-form object."""
        self.notes: list[str] = []
        self.cut: dict[str, Schema] = {}  # Those models, by path.
        self._definitions = definitions
        self._levels_left = depth

    def convert(self, node: Schema, path: str, inside: tuple[str, ...]) -> Schema:
        """`inside` names the models that enclose this node, to detect a model that contains itself."""
        if "$ref" in node:
            name = node["$ref"].rpartition("/")[2]
            if name in inside:
                raise ValueError(
                    f"{path} makes {name} contain itself, which a CRD cannot express; "
                    "type that field as dict[str, Any] or list[Any]."
                )
            beside = {key: value for key, value in node.items() if key != "$ref"}
            whole: Schema = (
                self._definitions[name] | beside | {RULES: []} | extensions_of(self._definitions[name], beside)
            )
            return self.convert(whole, path, (*inside, name))
        if choices := node.get("anyOf") or node.get("oneOf"):
            schema = self._union([_inheriting(node, choice) for choice in choices], path, inside)
            schema |= {key: node[key] for key in ("description",) if key in node}
        else:
            schema = self._single(node, path, inside)
        schema |= extensions_of(schema, node)
        if schema.get(INT_OR_STRING):
            schema.pop("type", None)
        if schema.get("nullable") and "enum" in schema:
            # The API server rejects null for any enum, so one of the two has to go. Without `nullable` the server
            # drops a null value, which is harmless only if the field's default is None.
            if node.get("default", ...) is None:
                del schema["nullable"]
            else:
                del schema["enum"]
                self._leave_to_model(path, "its choices", "a CRD cannot allow null among them")
        if node.get("default") is not None:
            spellings = node.get(SPELLINGS, [node["default"]])
            if accepted := [one for one in spellings if is_accepted_default(one, schema)]:
                schema["default"] = accepted[0]
            else:
                self.notes.append(f"{path}: only the model has its default, because a CRD cannot hold that value.")
        for key in ("enum", "default", "pattern"):
            if key in schema and size_of(schema[key]) > MAX_VALUE_SIZE:
                del schema[key]
                self.notes.append(f"{path}: only the model has its {key}, because {_TOO_LARGE}.")
        return schema

    def _single(self, node: Schema, path: str, inside: tuple[str, ...]) -> Schema:
        schema = {key: node[key] for key in _COPIED if key in node} | self._constraints(node, path)
        if schema.get("type") in (None, "null"):
            schema.pop("type", None)
            return schema | {FREE_FORM: True} | ({"nullable": True} if None in schema.get("enum", [None]) else {})
        if schema["type"] == "array":
            members = [*node.get("prefixItems", ()), *filter(None, [node.get("items")])] or [{}]
            schema["items"] = self._union([_inheriting(node, one) for one in members], f"{path}[]", inside)
        elif "properties" in node:
            schema |= self._model(node, path, inside)
        elif schema["type"] == "object":
            values = next(iter(node.get("patternProperties", {}).values()), node.get("additionalProperties"))
            if isinstance(values, dict) and values:
                schema["additionalProperties"] = self.convert(_inheriting(node, values), f"{path}[]", inside)
            else:
                schema[FREE_FORM] = True
        return schema

    def _constraints(self, node: Schema, path: str) -> Schema:
        schema: Schema = {}
        if "const" in node:
            schema["enum"] = [node["const"]]
        if node.get("format") in FORMATS:
            schema["format"] = node["format"]
        # The length of bytes is not their number of characters.
        lengths = ("maxLength",) if node.get("format") == "binary" else ("minLength", "maxLength")
        schema |= {key: node[key] for key in lengths if key in node}
        if node.get("type") == "integer" and "multipleOf" in node:
            schema["multipleOf"] = node["multipleOf"]
        for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if (limit := node.get(exclusive, node.get(bound))) is None:
                continue
            # The server keeps a bound as a float. Unless that is the same integer, it refuses every value.
            if node.get("type") == "integer" and (abs(limit) > 2**53 or limit % 1):
                self._leave_to_model(path, f"its {bound}", "the API server cannot compare integers with it")
            else:
                schema |= {bound: limit} | ({exclusive: True} if exclusive in node else {})
        if "pattern" in node:
            try:
                schema["pattern"], is_wider = for_go(node["pattern"], node.get(PYTHON_FLAGS))
            except ValueError as syntax:
                self._leave_to_model(path, "its pattern", f"Go lacks {syntax} or reads it differently")
            else:
                if is_wider:
                    self._leave_to_model(path, "the counts in its pattern", f"Go allows {MAX_REPEATS} repeats")
        return schema

    def _model(self, node: Schema, path: str, inside: tuple[str, ...]) -> Schema:
        if not self._levels_left:
            self.cut[path] = node
            return {FREE_FORM: True}
        self._levels_left -= 1
        fields = {name: self.convert(one, f"{path}.{name}", inside) for name, one in node["properties"].items()}
        self._levels_left += 1
        required = [*node.get("required", ())]
        alternatives = self._add_other_names(fields, required, node.get(PATHS, []), path)
        for name in node.get(HIDDEN, ()):
            self.notes.append(f"{path}.{name}: the API server drops it, because it is hidden from the JSON schema.")
        if node.get(READS_RAW):
            self.notes.append(
                f"{path}: only the model has its defaults, and checks for missing and unknown fields, "
                "because a validator or __init__ may read other names."
            )
            fields, required, alternatives = {name: _without_default(one) for name, one in fields.items()}, [], []
        is_open = bool(node.get("additionalProperties") or node.get(READS_RAW))
        schema = {"properties": fields, "required": required, "allOf": alternatives, FREE_FORM: is_open}
        return {key: value for key, value in schema.items() if value}

    def _add_other_names(
        self, fields: dict[str, Schema], required: list[str], paths: list[Any], path: str
    ) -> list[Schema]:
        """Declare each name that the model reads, or the server would drop it. Returns what replaces `required`."""
        alternatives, added = [], []
        for key, found in paths:
            field = fields[key] if [key] in found else fields.pop(key)
            # The server would add the default under one name, and hide the value that was given under another.
            if field.pop("default", None) is not None:
                self.notes.append(f"{path}.{key}: only the model has its default, because it has another name.")
            others = [one for one in found if one != [key]]
            if not has_extensions(field):
                added += [(one[0], _outline(field if len(one) == 1 else {})) for one in others]
            elif all(len(one) == 1 and one[0] not in fields for one in others):
                added += [(one[0], field) for one in others]  # In full, or the other name would escape the rules.
            else:
                raise ValueError(f"{path}.{key} has rules, which its alias would escape; give it a name of its own.")
            if key in required:
                required.remove(key)
                alternatives.append({"anyOf": [{"required": [one[0]]} for one in found]})
        for name, outline in added:
            fields[name] = _widest([_without_default(fields[name]), outline]) if name in fields else outline
        return alternatives

    def _union(self, choices: list[Schema], path: str, inside: tuple[str, ...]) -> Schema:
        present = [self.convert(choice, path, inside) for choice in choices if choice.get("type") != "null"]
        schema = _widest(present)
        if any(one != schema and has_extensions(one) for one in present):
            raise ValueError(
                f"{path} is a union, which a CRD lacks, so the rules of its members would be lost; "
                "put them on the whole field, or use one optional field for each member."
            )
        if any(one != schema for one in present) and not (
            INT_OR_STRING in schema and all(len(one) == 1 for one in present)
        ):
            self._leave_to_model(path, "which of its types a value has", "a CRD has no such union")
        if len(present) < len(choices):
            schema["nullable"] = True
        return schema

    def _leave_to_model(self, path: str, what: str, why: str) -> None:
        self.notes.append(f"{path}: only the model checks {what}, because {why}.")


def _inheriting(outer: Schema, inner: Schema) -> Schema:
    """A validator that sees a raw list, dict or union also sees the models in it."""
    return inner | {READS_RAW: True} if outer.get(READS_RAW) else inner


def _without_default(schema: Schema) -> Schema:
    return {key: value for key, value in schema.items() if key != "default"}


def _outline(field: Schema) -> Schema:
    """The schema for a field's second name. Repeating the models in it would double the CRD at each level."""
    if field.get("type") in ("object", "array", None) and INT_OR_STRING not in field:
        return {FREE_FORM: True, "nullable": True}
    return {key: value for key, value in field.items() if key != "description"}


def _widest(choices: list[Schema]) -> Schema:
    """One schema that accepts every value that any of the choices accepts."""
    if choices and all(choice == choices[0] for choice in choices):
        return dict(choices[0])
    types = {choice.get("type") for choice in choices}
    schema: Schema = {"nullable": True} if any(choice.get("nullable") for choice in choices) else {}
    if types == {"integer", "string"}:
        return schema | {INT_OR_STRING: True}
    if types == {"integer", "number"}:
        return schema | {"type": "number"}
    if len(types) != 1 or None in types:
        return schema | {FREE_FORM: True}
    schema["type"] = types.pop()
    if all("enum" in choice for choice in choices):
        schema["enum"] = [*{repr(value): value for choice in choices for value in choice["enum"]}.values()]
    if schema["type"] == "array":
        schema["items"] = _widest([choice["items"] for choice in choices])
    elif schema["type"] == "object":
        schema |= _widest_object(choices)
    return schema


def _widest_object(choices: list[Schema]) -> Schema:
    if not all("properties" in choice and FREE_FORM not in choice for choice in choices):
        return {FREE_FORM: True}
    variants: dict[str, list[Schema]] = {}
    for choice in choices:
        for name, field in choice["properties"].items():
            # Leave defaults out: the API server would apply one model's default to objects of the other models.
            variants.setdefault(name, []).append(_without_default(field))
    required = [name for name in variants if all(name in choice.get("required", ()) for choice in choices)]
    schema: Schema = {"properties": {name: _widest(fields) for name, fields in variants.items()}}
    return schema | ({"required": required} if required else {})
