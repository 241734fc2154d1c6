"""Plain operations on JSON documents."""

import math
from contextlib import suppress
from typing import Any

import orjson

from operator_app.core import any_json
from operator_app.core.errors import Terminal


def copy_of(value: Any, what: str) -> Any:
    """As plain JSON. What that cannot hold is refused by its path.

    A key that is a number becomes text, and a model becomes its fields that are not None, spelled as in YAML.
    """
    with suppress(TypeError):
        text = any_json.dumps(value, orjson.OPT_UTC_Z)
        if b"null" not in text:  # orjson writes NaN and infinity as null, without a word.
            return any_json.loads(text)
    try:
        return _plain(value, "")
    except ValueError as error:
        raise Terminal(
            f"{what} is not JSON: {error}; use only models, dicts, lists, text, numbers and booleans."
        ) from None
    except RecursionError:
        raise Terminal(f"{what} is not JSON: it contains itself, or is nested too deeply.") from None


def is_model(value: Any) -> bool:
    """Whether it is an instance of a pydantic model, as those of the `kubernetes` package are. It spares the import."""
    return hasattr(type(value), "model_dump")


def _plain(value: Any, path: str) -> Any:
    if is_model(value):
        value = value.model_dump(by_alias=True, exclude_none=True, warnings=False)
    if isinstance(value, dict):
        plain = {}
        for key, part in value.items():
            name = None if isinstance(key, bool) else _plain(key, f"a key of {path or 'it'}")
            if not isinstance(name, str | int | float):
                raise ValueError(f"{path or 'it'} has the key {key!r}, which needs quotes")
            if (name := str(name)) in plain:
                raise ValueError(f"{path or 'it'} has the key {name} both as a number and as text")
            plain[name] = _plain(part, f"{path}.{name}" if path else name)
        return plain
    if isinstance(value, list | tuple):
        return [_plain(part, f"{path}[{index}]") for index, part in enumerate(value)]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{path} is {value}")
    try:
        return orjson.loads(orjson.dumps(value, option=orjson.OPT_UTC_Z))
    except TypeError as error:
        raise ValueError(f"{path or 'it'} cannot be written ({error})") from None


def is_same(one: Any, other: Any) -> bool:
    """Equal as JSON, in which true is not 1. Python's own comparison also fails on a deep document."""
    pairs = [(one, other)]
    while pairs:
        one, other = pairs.pop()
        if one is other:
            continue
        if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
            pairs += ((part, other[key]) for key, part in one.items())
        elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
            pairs += zip(one, other, strict=True)
        elif isinstance(one, dict | list) or one != other or isinstance(one, bool) != isinstance(other, bool):
            return False
    return True


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(part) for key, part in value.items() if part is not None}
    if isinstance(value, list):
        return [without_nulls(part) for part in value]
    return value


def merged(target: Any, patch: Any) -> Any:
    """A JSON merge patch, applied."""
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, part in patch.items():
        if part is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), part)
    return result


def with_defaults(document: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """A copy that also has each of the defaults, at any depth, for which it has no value of its own."""
    both = (key for key, part in defaults.items() if isinstance(part, dict) and isinstance(document.get(key), dict))
    return defaults | document | {key: with_defaults(document[key], defaults[key]) for key in both}


def would_change(target: Any, patch: Any) -> bool:
    """Whether a merge patch has any effect. Removing a key from a map that does not exist has none."""
    if not isinstance(patch, dict):
        return not is_same(patch, target)
    if isinstance(target, dict) or (target is None and patch):
        return any(would_change((target or {}).get(key), part) for key, part in patch.items())
    return True


def difference(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """The merge patch that turns one into the other."""
    patch: dict[str, Any] = dict.fromkeys(before.keys() - after.keys())
    for key, part in after.items():
        if key not in before or not is_same(before[key], part):
            both_dicts = isinstance(part, dict) and isinstance(before.get(key), dict)
            patch[key] = difference(before[key], part) if both_dicts else part
    return patch
