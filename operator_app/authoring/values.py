"""The plain values that declarations are made of."""

import math
from datetime import timedelta
from typing import Any, TypeAlias

Manifest: TypeAlias = dict[str, Any]


def seconds(value: float | timedelta, what: str, *, zero: bool = False) -> float:
    """Read a duration, refusing anything that could not be scheduled."""
    amount = value.total_seconds() if isinstance(value, timedelta) else value
    is_number = isinstance(amount, int | float) and not isinstance(amount, bool) and math.isfinite(amount)
    if not is_number or amount < 0 or (amount == 0 and not zero):
        raise ValueError(f"{what} must be a positive number of seconds or a timedelta, not {value!r}.")
    return float(amount)
