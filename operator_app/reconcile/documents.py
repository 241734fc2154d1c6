"""Plain operations on JSON documents."""

from collections.abc import Iterator
from typing import Any

import orjson

from operator_app.core.errors import Terminal


def copy_of(value: Any, what: str) -> Any:
    try:
        return orjson.loads(orjson.dumps(value, option=orjson.OPT_UTC_Z))
    except TypeError as error:
        raise Terminal(f"{what} is not JSON ({error}); use only dicts, lists, text, numbers and booleans.") from None


def without_nulls(value: Any) -> Any:
    """None means "not set", which is also what the API server makes of it."""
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


def would_change(target: Any, patch: Any) -> bool:
    """Whether a merge patch has any effect. Removing a key from a map that does not exist has none."""
    if not isinstance(patch, dict):
        return bool(patch != target)
    if isinstance(target, dict) or (target is None and patch):
        return any(would_change((target or {}).get(key), part) for key, part in patch.items())
    return True


def difference(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """The merge patch that turns one into the other."""
    patch: dict[str, Any] = dict.fromkeys(before.keys() - after.keys())
    for key, part in after.items():
        if key not in before or before[key] != part:
            both_dicts = isinstance(part, dict) and isinstance(before.get(key), dict)
            patch[key] = difference(before[key], part) if both_dicts else part
    return patch


def paths(patch: dict[str, Any]) -> Iterator[str]:
    for key, part in patch.items():
        if isinstance(part, dict) and part:
            yield from (f"{key}.{path}" for path in paths(part))
        else:
            yield key
