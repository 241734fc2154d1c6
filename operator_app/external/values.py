"""An external source holds JSON values by text key."""

import json
from typing import Any

from operator_app.common.text import encodable


def check_key(key: Any, source: str) -> str:
    if not isinstance(key, str):
        raise TypeError(f"The source {source!r} has the key {key!r}; keys must be text, so pass it through str().")
    if encodable(key) != key:
        raise ValueError(f"The source {source!r} has the key {key!r}, which is not valid Unicode.")
    return key


def encode_value(value: Any, source: str, key: str) -> str:
    # The standard encoder is strict where orjson would quietly turn a date into text, or NaN into null.
    try:
        return json.dumps(value, allow_nan=False, sort_keys=True, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"The value of {key!r} in the source {source!r} is not JSON: {error}.") from None
