"""Makes up values from a pydantic model's JSON schema."""

import math
import random
import string
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

_BY_FORMAT = {
    "date-time": "2030-01-02T03:04:05Z",
    "date": "2030-01-02",
    "time": "03:04:05",
    "duration": "PT5M",
    "uri": "https://example.com/",
    "email": "someone@example.com",
    "uuid": "7c9e6679-7425-40de-944b-e07fc1f90ae7",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
}
_MAX_OPTIONAL_DEPTH = 6


class Inventor:
    """A field with `examples` gets one of those. Patterns and validators are left for the model to judge."""

    def __init__(self, model: type[BaseModel], chance: random.Random) -> None:
        self._root = model.model_json_schema()
        self._chance = chance

    def invent(self) -> Any:
        return self._value(self._root, 0)

    def _value(self, schema: Schema, depth: int) -> Any:
        chance = self._chance
        if choices := [schema["const"]] if "const" in schema else schema.get("examples") or schema.get("enum"):
            return chance.choice(choices)
        if "$ref" in schema:
            return self._value(self._root["$defs"][schema["$ref"].rpartition("/")[2]], depth)
        if members := [one for one in schema.get("anyOf") or schema.get("oneOf") or () if one.get("type") != "null"]:
            return self._value(chance.choice(members), depth)
        match schema.get("type"):
            case "boolean":
                return chance.random() < 0.5
            case "integer" | "number":
                return self._number(schema)
            case "array" if "prefixItems" in schema:
                return [self._value(one, depth + 1) for one in schema["prefixItems"]]
            case "array":
                count = self._size(schema.get("minItems", 0), schema.get("maxItems"), 3 if depth < 3 else 1)
                return [self._value(schema.get("items", {}), depth + 1) for _ in range(count)]
            case "object" if "properties" in schema:
                return self._fields(schema, depth)
            case "object":
                values = found if isinstance(found := schema.get("additionalProperties"), dict) else {}
                count = self._size(schema.get("minProperties", 0), schema.get("maxProperties"), 2)
                return {self._text({}): self._value(values, depth + 1) for _ in range(count)}
        return _BY_FORMAT.get(schema.get("format", "")) or self._text(schema)

    def _fields(self, schema: Schema, depth: int) -> dict[str, Any]:
        share = 0.6 / max(1, depth - 1) if depth < _MAX_OPTIONAL_DEPTH else 0
        wanted = (
            name for name in schema["properties"] if name in schema.get("required", ()) or self._chance.random() < share
        )
        return {name: self._value(schema["properties"][name], depth + 1) for name in wanted}

    def _number(self, schema: Schema) -> float:
        low = schema.get("minimum", schema.get("exclusiveMinimum"))
        high = schema.get("maximum", schema.get("exclusiveMaximum"))
        low = low if low is not None else min(0, (high or 0) - 1000) if high is not None else -10
        high = high if high is not None else low + 100_000
        if schema["type"] == "number":
            return self._chance.uniform(low, high)
        least = math.floor(low) + 1 if "exclusiveMinimum" in schema else math.ceil(low)
        most = math.ceil(high) - 1 if "exclusiveMaximum" in schema else math.floor(high)
        number = self._chance.choice([least, min(max(0, least), most), self._chance.randint(least, most)])
        return number - number % schema.get("multipleOf", 1)

    def _text(self, schema: Schema) -> str:
        length = self._size(schema.get("minLength", 1), schema.get("maxLength"), 8)
        return "".join(self._chance.choices(string.ascii_lowercase, k=length))

    def _size(self, least: int, most: int | None, usual: int) -> int:
        return self._chance.randint(least, max(least, usual if most is None else min(most, usual)))
