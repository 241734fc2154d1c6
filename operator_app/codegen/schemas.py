"""Turns a pydantic model into a structural schema, the subset of OpenAPI that a CRD may use.

Where that subset cannot express a rule of the model, the schema accepts more than the model, and the model validates
the spec during the run. A stricter schema would make the API server reject valid objects or silently drop their fields.
"""

import json
import re
from typing import Any, TypeAlias

from jsonschema import Draft4Validator
from pydantic import BaseModel, PydanticUserError

Schema: TypeAlias = dict[str, Any]

FREE_FORM = "x-kubernetes-preserve-unknown-fields"
_COPIED = (
    *("type", "description", "enum", "minimum", "maximum", "minLength", "maxLength"),
    *("minItems", "maxItems", "minProperties", "maxProperties"),
)
# For any other format, the API server is stricter than pydantic, or gives the name a different meaning.
_FORMATS = ("date", "ipv4", "ipv6")
# Go's regular expressions have no look-around or back-references, and their character classes match only ASCII.
_BEYOND_GO = re.compile(r"\(\?(?![:i]|P<)|\\[1-9wWbBpPZuU]|[*+?}]\+|&&|\[\[")


def structural_schema(model: type[BaseModel]) -> Schema:
    """Raises `ValueError`, naming the field, for a model that a CRD cannot express."""
    try:
        root = model.model_json_schema()
    except PydanticUserError as error:
        cause = error.message.splitlines()[0].rstrip(".")
        raise ValueError(f"{model.__name__} has no JSON schema ({cause}); use types that JSON can hold.") from None
    return _Converter(root.pop("$defs", {})).convert(root, "spec", ())


class _Converter:
    def __init__(self, definitions: dict[str, Schema]) -> None:
        self._definitions = definitions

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
            return self.convert(self._definitions[name] | beside, path, (*inside, name))
        if choices := node.get("anyOf") or node.get("oneOf"):
            schema = self._union(choices, path, inside)
            schema |= {key: node[key] for key in ("description",) if key in node}
        else:
            schema = self._single(node, path, inside)
        if schema.get("nullable") and "enum" in schema:
            # The API server rejects null for any enum, so one of the two has to go. Without `nullable` the server
            # drops a null value, which is harmless only if the field's default is None.
            del schema["nullable" if node.get("default", ...) is None else "enum"]
        if _is_safe_default(node.get("default"), schema):
            schema["default"] = node["default"]
        return schema

    def _single(self, node: Schema, path: str, inside: tuple[str, ...]) -> Schema:
        schema = {key: node[key] for key in _COPIED if key in node} | _constraints(node)
        if schema.get("type") in (None, "null"):
            schema.pop("type", None)
            return schema | {FREE_FORM: True} | ({"nullable": True} if None in schema.get("enum", [None]) else {})
        if schema["type"] == "array":
            members = [*node.get("prefixItems", ()), *filter(None, [node.get("items")])] or [{}]
            schema["items"] = self._union(members, f"{path}[]", inside)
        elif schema["type"] == "object":
            schema |= self._object(node, path, inside)
        return schema

    def _object(self, node: Schema, path: str, inside: tuple[str, ...]) -> Schema:
        if "properties" in node:
            fields = {name: self.convert(one, f"{path}.{name}", inside) for name, one in node["properties"].items()}
            schema: Schema = {"properties": fields} if fields else {}
            if required := node.get("required"):
                schema["required"] = required
            return schema | ({FREE_FORM: True} if node.get("additionalProperties") else {})
        values = next(iter(node.get("patternProperties", {}).values()), node.get("additionalProperties"))
        if isinstance(values, dict) and values:
            return {"additionalProperties": self.convert(values, f"{path}[]", inside)}
        return {FREE_FORM: True}

    def _union(self, choices: list[Schema], path: str, inside: tuple[str, ...]) -> Schema:
        present = [self.convert(choice, path, inside) for choice in choices if choice.get("type") != "null"]
        schema = _widest(present)
        if len(present) < len(choices):
            schema["nullable"] = True
        return schema


def _constraints(node: Schema) -> Schema:
    schema: Schema = {}
    if "const" in node:
        schema["enum"] = [node["const"]]
    if node.get("format") in _FORMATS:
        schema["format"] = node["format"]
    if "pattern" in node and not _BEYOND_GO.search(node["pattern"]):
        schema["pattern"] = node["pattern"]
    if node.get("type") == "integer" and "multipleOf" in node:
        schema["multipleOf"] = node["multipleOf"]
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if exclusive in node:
            schema |= {bound: node[exclusive], exclusive: True}
    return schema


def _widest(choices: list[Schema]) -> Schema:
    """One schema that accepts every value that any of the choices accepts."""
    if choices and all(choice == choices[0] for choice in choices):
        return dict(choices[0])
    types = {choice.get("type") for choice in choices}
    schema: Schema = {"nullable": True} if any(choice.get("nullable") for choice in choices) else {}
    if types == {"integer", "string"}:
        return schema | {"x-kubernetes-int-or-string": True}
    if types == {"integer", "number"}:
        return schema | {"type": "number"}
    if len(types) != 1 or None in types:
        return schema | {FREE_FORM: True}
    schema["type"] = types.pop()
    if all("enum" in choice for choice in choices):
        schema["enum"] = list(dict.fromkeys(value for choice in choices for value in choice["enum"]))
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
            variants.setdefault(name, []).append({key: value for key, value in field.items() if key != "default"})
    required = [name for name in variants if all(name in choice.get("required", ()) for choice in choices)]
    schema: Schema = {"properties": {name: _widest(fields) for name, fields in variants.items()}}
    return schema | ({"required": required} if required else {})


def _is_safe_default(default: Any, schema: Schema) -> bool:
    """The API server validates defaults, and pydantic does not. The model still fills in a default that is left out."""
    try:
        is_masked_secret = "**********" in json.dumps(default, allow_nan=False)
    except ValueError:
        return False
    return default is not None and not is_masked_secret and Draft4Validator(schema).is_valid(default)
