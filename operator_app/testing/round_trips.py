"""`check_round_trip`: whether a kind's conversions lose anything. It needs no cluster."""

import random
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from operator_app.codegen.crds import crd_for
from operator_app.codegen.defaults import FREE_FORM, Schema
from operator_app.common.event_loop import AsyncCall
from operator_app.core import any_json
from operator_app.core.kind import Kind
from operator_app.core.values import Manifest
from operator_app.reconcile.validation import problems_of
from operator_app.testing.inventing import Inventor
from operator_app.webhooks.converting import convert
from operator_app.webhooks.patches import json_patch

MAX_SHOWN = 600
TRIES = 20  # For each example.


def check_round_trip(kind: Kind, *, examples: int = 100, seed: int = 0) -> None:
    """Make up objects in each version, convert them to the main one or from it, and back.

    Raises `AssertionError`, naming the field, if one comes back changed, or is invalid on the way.
    """
    __tracebackhide__ = True
    if not kind.versions:
        raise AssertionError(f"{kind.kind} has no versions=, so there is no conversion to check.")
    trips, chance = _Trips(kind), random.Random(seed)
    for version in kind.versions:
        for home, away in (kind.version, version.name), (version.name, kind.version):
            for obj in trips.objects(home, examples, chance):
                trips.check(obj, home, away)


class _Trips:
    def __init__(self, kind: Kind) -> None:
        self._kind = kind
        self._schemas = {one["name"]: one["schema"]["openAPIV3Schema"] for one in crd_for(kind)["spec"]["versions"]}
        self._models = {kind.version: {"spec": kind.spec, "status": kind.status}}
        self._models |= {one.name: {"spec": one.spec, "status": one.status or kind.status} for one in kind.versions}

    def objects(self, version: str, count: int, chance: random.Random) -> Iterator[Manifest]:
        """The smallest first, so that a failure is easy to read."""
        parts = {part: _valid(model, part, count, chance) for part, model in self._models[version].items() if model}
        for index in range(count):
            identity = {"apiVersion": f"{self._kind.group}/{version}", "kind": self._kind.kind}
            made = {part: values[index] for part, values in parts.items()}
            yield self._as_stored(identity | {"metadata": {"name": "example"}, **made}, version)

    def check(self, obj: Manifest, home: str, away: str) -> None:
        __tracebackhide__ = True
        there = self._as_stored(self._convert(obj, away), away)
        model = self._models[away]["spec"]
        assert model
        if problems := _problems(model, there.get("spec", {}), "spec"):
            raise _failure(f"Converting from {home} gives an invalid {away}: {': '.join(problems[0])}.", obj)
        back = self._as_stored(self._convert(there, home), home)
        for step in json_patch(obj | {"metadata": None}, back | {"metadata": None}):
            field = step["path"][1:].replace("/", ".").replace("~1", "/").replace("~0", "~")
            verb = {"remove": "loses", "replace": "changes", "add": "adds"}[step["op"]]
            value = f" It comes back as {step['value']!r}." if "value" in step else ""
            raise _failure(f"Converting from {home} to {away} and back {verb} {field}.{value}", obj)
        # For a server-side apply, the API server also converts objects that it has taken fields out of.
        without_spec = {key: part for key, part in obj.items() if key != "spec"}
        for spec in [None, *({key: part for key, part in obj["spec"].items() if key != name} for name in obj["spec"])]:
            partial = without_spec if spec is None else obj | {"spec": spec}
            self._convert(partial, away, " The API server sends such incomplete objects too, so use .get().")

    def _convert(self, obj: Manifest, version: str, advice: str = "") -> Manifest:
        __tracebackhide__ = True
        try:
            return convert(self._kind, obj, f"{self._kind.group}/{version}", _call)
        except Exception as error:
            raise _failure(f"Converting to {version} raises {error!r}.{advice}", obj) from error

    def _as_stored(self, obj: Manifest, version: str) -> Manifest:
        identity = {key: obj[key] for key in ("apiVersion", "kind", "metadata")}
        return identity | _pruned_and_defaulted(obj, self._schemas[version])


def _valid(model: type[BaseModel], part: str, count: int, chance: random.Random) -> list[Any]:
    """Raises rather than leave a field untried."""
    inventor, found, refused = Inventor(model, chance), [], dict[tuple[Any, ...], str]()
    for _ in range(count * TRIES):
        value = inventor.invent()
        try:
            model.model_validate_json(any_json.dumps(value))
            found.append(value)
        except ValidationError as error:
            for problem, (path, _) in zip(error.errors(), problems_of(error, part), strict=True):
                refused |= {problem["loc"]: path} if _has(value, problem["loc"]) else {}
        if len(found) == count:
            break
    untried = [path for place, path in refused.items() if not any(_has(one, place) for one in found)]
    if untried or len(found) < count:
        field = min(untried or refused.values(), key=len, default=part)
        raise AssertionError(f"No valid {field} of {model.__name__} can be made up; give it Field(examples=[...]).")
    return sorted(found, key=lambda one: len(any_json.dumps(one)))


def _has(value: Any, place: tuple[Any, ...]) -> bool:
    """Any item of a list stands for all."""
    if not place:
        return True
    if isinstance(value, list):
        return any(_has(item, place[1:]) for item in value)
    return isinstance(value, dict) and place[0] in value and _has(value[place[0]], place[1:])


def _problems(model: type[BaseModel], value: Any, part: str) -> list[tuple[str, str]]:
    try:
        model.model_validate_json(any_json.dumps(value))
    except ValidationError as error:
        return problems_of(error, part)
    return []


def _pruned_and_defaulted(value: Any, schema: Schema) -> Any:
    """As the API server leaves it."""
    if isinstance(value, list):
        return [_pruned_and_defaulted(item, schema.get("items", {FREE_FORM: True})) for item in value]
    if not isinstance(value, dict):
        return value
    fields, result = schema.get("properties", {}), dict[str, Any]()
    for name in value | fields:
        inner = fields.get(name) or schema.get("additionalProperties")
        if not inner:
            result |= {name: value[name]} if schema.get(FREE_FORM) else {}
        elif name in value and (value[name] is not None or inner.get("nullable")):
            result[name] = _pruned_and_defaulted(value[name], inner)
        elif "default" in inner:
            result[name] = _pruned_and_defaulted(inner["default"], inner)
    return result


def _call(function: Any, obj: Manifest) -> Any:
    value = function(obj)
    return AsyncCall(value).wait() if hasattr(value, "__await__") else value


def _failure(message: str, obj: Manifest) -> AssertionError:
    return AssertionError(f"{message}\nThe object: {any_json.dumps(obj).decode()[:MAX_SHOWN]}")
