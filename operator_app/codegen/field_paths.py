"""The parts of a CRD that name fields by path: columns, scale and selectable fields. Each raises `ValueError`."""

import difflib
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from operator_app.codegen.defaults import FREE_FORM, Schema
from operator_app.core.kind import Scale
from operator_app.core.values import Manifest

MAX_SELECTABLE_FIELDS = 8
_OUR_COLUMNS = (
    ("Ready", "string", '.status.conditions[?(@.type=="Ready")].status'),
    ("Message", "string", '.status.conditions[?(@.type=="Ready")].message'),
    ("Age", "date", ".metadata.creationTimestamp"),
)


def printer_columns(schema: Schema, columns: Mapping[str, str]) -> list[Manifest]:
    """The author's come first, and replace those of ours that have the same heading."""
    rows = []
    for heading, path in columns.items():
        plain = re.match(r"(?:\.[-\w]+(?![-\w\\]))*", path)  # Up to an index, a filter or an escape.
        assert plain
        found = _fields_along(schema, plain[0], f"the column {heading!r}")[-1].get("type") if plain[0] else None
        is_typed = plain[0] == path and found in ("integer", "number", "boolean")
        rows.append((heading, found if is_typed else "string", path))
    taken = {heading.lower() for heading in columns}
    rows += [row for row in _OUR_COLUMNS if row[0].lower() not in taken]
    return [{"name": heading, "type": type, "jsonPath": path} for heading, type, path in rows]


def scale_subresource(schema: Schema, scale: Scale) -> Manifest:
    paths = {
        "specReplicasPath": (scale.spec_replicas, "integer"),
        "statusReplicasPath": (scale.status_replicas, "integer"),
        "labelSelectorPath": (scale.selector, "string"),
    }
    for path, wanted in paths.values():
        if path and _fields_along(schema, path, "its Scale")[-1].get("type", wanted) != wanted:
            raise ValueError(f"{path[1:]} in its Scale must be of the type {wanted}.")
    steps = pairwise(_fields_along(schema, scale.spec_replicas, "its Scale"))
    for name, (parent, field) in zip(scale.spec_replicas[1:].split("."), steps, strict=True):
        if field.get("nullable") or not ("default" in field or name in parent.get("required", ())):
            raise ValueError(
                f"{scale.spec_replicas[1:]} in its Scale can be unset, and the API server then fails every request "
                "to scale; make it required, or give it one name and a default other than None."
            )
    return {key: path for key, (path, _) in paths.items() if path}


def selectable_fields(schema: Schema, fields: Sequence[str]) -> list[Manifest]:
    if len(fields) > MAX_SELECTABLE_FIELDS:
        raise ValueError(
            f"its field selectors name {len(fields)} fields, and Kubernetes allows {MAX_SELECTABLE_FIELDS}."
        )
    for field in fields:
        node = schema
        for name in field.split("."):
            node = node.get("properties", {}).get(name, {})
        if node.get("type") not in ("string", "integer", "boolean"):
            raise ValueError(
                f"{field} in fields= is not a string, an integer or a boolean in its model, so Kubernetes cannot "
                "select by it; correct it, or select by a label."
            )
    return [{"jsonPath": f".{field}"} for field in fields]


def _fields_along(schema: Schema, path: str, named_in: str) -> list[Schema]:
    """The schema of the object and of each step. That of a free-form part is empty."""
    found = [schema]
    for name in path[1:].split("."):
        node = found[-1]
        known = node.get("properties", {})
        is_open = not node or FREE_FORM in node or (node is schema and name in ("apiVersion", "kind", "metadata"))
        if name not in known and "additionalProperties" not in node and not is_open:
            close = difflib.get_close_matches(name, known, n=1)
            fix = f"did you mean {close[0]}?" if close else "spell it as in YAML."
            raise ValueError(f"{path[1:]} in {named_in} is not in its models; {fix}")
        found.append(known.get(name) or node.get("additionalProperties", {}))
    return found
