"""The `x-kubernetes-*` keys of a schema: the author's own, and those that `Rule` and `Immutable` become."""

import re
from typing import Any

from operator_app.codegen.defaults import FREE_FORM, INT_OR_STRING, Schema
from operator_app.core.rules import IMMUTABLE, RULES

VALIDATIONS = "x-kubernetes-validations"
LIST_TYPE, LIST_KEYS = "x-kubernetes-list-type", "x-kubernetes-list-map-keys"
MAX_COMPARED = 100_000  # Items under one list or map. The server prices a rule by how often it could run.
_IS_IMMUTABLE = " is immutable"
_CEL_WORDS = {
    *("true", "false", "null", "in", "as", "break", "const", "continue", "else", "for", "function", "if", "import"),
    *("let", "loop", "package", "namespace", "return", "var", "void", "while"),
}
_CEL_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}


def extensions_of(*nodes: Schema) -> Schema:
    """Those of all the nodes together. Their rules add up."""
    found = {key: part for node in nodes for key, part in node.items() if key.startswith(("x-kubernetes-", IMMUTABLE))}
    rules = [rule for node in nodes for key in (VALIDATIONS, RULES) for rule in _listed(node.get(key, []))]
    return found | ({VALIDATIONS: rules} if rules else {})


def has_extensions(schema: Schema, definitions: dict[str, Schema] | None = None) -> bool:
    """At any depth, and other than the two that only widen a type. References lead into `definitions`."""
    pending, unseen = [schema], dict(definitions or {})
    while pending:
        node = pending.pop()
        if extensions_of(node).keys() - {FREE_FORM, INT_OR_STRING}:
            return True
        inner = [
            unseen.pop(node.get("$ref", "").rpartition("/")[2], None),
            *(node.get(key) for key in ("items", "additionalProperties")),
            *(one for key in ("properties", "patternProperties") for one in node.get(key, {}).values()),
            *(one for key in ("anyOf", "oneOf", "prefixItems") for one in node.get(key, ())),
        ]
        pending += [one for one in inner if isinstance(one, dict)]
    return False


def has_own_rules(schema: Schema) -> bool:
    """Whether it has a rule that an empty value might fail. None of those from `Immutable` is such."""
    return any(_IS_IMMUTABLE not in str(rule) for rule in schema.get(VALIDATIONS, ()))


class Immutability:
    """Replaces each `Immutable` in a structural schema by rules. Raises `ValueError` where none could enforce it.

    The server compares a field only while the old and the new object both have it. So whether it is there is compared
    too, at the nearest place that cannot be removed and put back: the root, or an item of a list or a map.
    """

    def __init__(self, *, may_be_set_later: bool) -> None:
        self.notes: list[str] = []
        self._may_be_set_later = may_be_set_later

    def enforce(self, root: Schema, path: str) -> Schema:
        return self._anchored(root, path, max_items=None)

    def _anchored(self, schema: Schema, path: str, *, max_items: int | None) -> Schema:
        optional: list[tuple[str, ...]] = []
        schema = self._visit(schema, path, (), optional, max_items=max_items, is_certain=True)
        return _with_rules(schema, [self._presence_rule(names, path) for names in optional])

    def _visit(
        self,
        schema: Schema,
        path: str,
        names: tuple[str, ...],
        optional: list[tuple[str, ...]],
        *,
        max_items: int | None,
        is_certain: bool,
    ) -> Schema:
        """`names` lead here from the anchor. `is_certain`: wherever there is an anchor, there is this field.

        `max_items` is set inside a list or a map, and is the limit for those nested in it.
        """
        if not _has_immutable(schema):
            return schema
        if schema.get(IMMUTABLE):
            if "type" not in schema and INT_OR_STRING not in schema:
                raise ValueError(f"{path} is Immutable and has no one type, so no rule can read it; give it a type.")
            if not is_certain:
                optional.append(names)
            # The server prices `==` as if each item could be 3 MB long, and then refuses the rule as too costly.
            rule = "self in [oldSelf]" if max_items else "self == oldSelf"
            return _with_rules(_unmarked(schema), [{"rule": rule, "message": path + _IS_IMMUTABLE}])
        for inner, limit in ("items", "maxItems"), ("additionalProperties", "maxProperties"):
            if inner in schema:
                max_items = max_items or round(MAX_COMPARED ** (1 / _nesting(schema)))
                if limit not in schema and max_items < MAX_COMPARED:
                    self.notes.append(
                        f"{path}: it may have {max_items} items, because the API server needs a limit for an Immutable "
                        "in nested lists; give it max_length to choose another."
                    )
                items = self._anchored(schema[inner], f"{path}[]", max_items=max_items)
                keys = self._keyed(schema, path) if inner == "items" else {}
                return {limit: max_items} | schema | keys | {inner: items}
        fields = {}
        for name, one in schema["properties"].items():
            is_there = is_certain and _is_always_set(schema, name)
            fields[name] = self._visit(
                one, f"{path}.{name}", (*names, name), optional, max_items=max_items, is_certain=is_there
            )
        return schema | {"properties": fields}

    def _keyed(self, schema: Schema, path: str) -> Schema:
        """Only keys tell the server which old item a new one has to be compared with."""
        items = schema["items"]
        keys = schema.get(LIST_KEYS, ["name"] if LIST_TYPE not in schema else [])
        fields = items.get("properties", {})
        if items.get(IMMUTABLE) or not keys or not all(key in fields and _is_always_set(items, key) for key in keys):
            raise ValueError(
                f"{path} has an Immutable in its items, and no key that tells which item is which; give them a "
                f"required `name`, name their keys in {LIST_KEYS}, or make the whole list Immutable."
            )
        for key in keys:
            if fields[key].get(IMMUTABLE):
                raise ValueError(
                    f"{path}[].{key} is Immutable and is the list's key, so an item with another {key} is a new item; "
                    "remove that Immutable, or make the whole list Immutable."
                )
        if LIST_KEYS not in schema:
            self.notes.append(f"{path}: no two items may have one name, because an Immutable in them needs a key.")
        return {LIST_TYPE: "map", LIST_KEYS: keys}

    def _presence_rule(self, names: tuple[str, ...], anchor: str) -> Schema:
        path = ".".join([anchor, *names])
        steps = [".".join(_in_cel(name, path) for name in names[:count]) for count in range(1, len(names) + 1)]
        has, had = (" && ".join(f"has({root}.{step})" for step in steps) for root in ("self", "oldSelf"))
        if self._may_be_set_later:
            return {"rule": f"!({had}) || ({has})", "message": f"{path}{_IS_IMMUTABLE}, so it cannot be unset"}
        return {"rule": f"({has}) == ({had})", "message": f"{path}{_IS_IMMUTABLE}, so it cannot be set or unset"}


def _inner(schema: Schema) -> list[Schema]:
    return [*schema.get("properties", {}).values(), *filter(None, map(schema.get, ("items", "additionalProperties")))]


def _has_immutable(schema: Schema) -> bool:
    return bool(schema.get(IMMUTABLE)) or any(map(_has_immutable, _inner(schema)))


def _nesting(schema: Schema) -> int:
    """How many lists and maps there are from here to its deepest `Immutable`."""
    if schema.get(IMMUTABLE) or not _has_immutable(schema):
        return 0
    return ("properties" not in schema) + max(map(_nesting, _inner(schema)))


def _unmarked(schema: Schema) -> Schema:
    """What is inside an immutable value needs no rule of its own."""
    copy = {key: part for key, part in schema.items() if key != IMMUTABLE}
    if "properties" in schema:
        copy["properties"] = {name: _unmarked(one) for name, one in schema["properties"].items()}
    return copy | {key: _unmarked(schema[key]) for key in ("items", "additionalProperties") if key in schema}


def _is_always_set(parent: Schema, name: str) -> bool:
    field = parent["properties"][name]
    return not field.get("nullable") and (name in parent.get("required", ()) or "default" in field)


def _with_rules(schema: Schema, rules: list[Schema]) -> Schema:
    return schema | {VALIDATIONS: [*schema.get(VALIDATIONS, ()), *rules]} if rules else schema


def _in_cel(name: str, path: str) -> str:
    if not re.fullmatch(r"[-A-Za-z_./][-A-Za-z0-9_./]*", name):
        raise ValueError(f"{path} is Immutable, and a rule cannot spell {name!r}; rename that field.")
    return f"__{name}__" if name in _CEL_WORDS else re.sub(r"__|[-./]", lambda found: _CEL_ESCAPES[found[0]], name)


def _listed(rules: Any) -> list[Any]:
    return rules if isinstance(rules, list) else [rules]
