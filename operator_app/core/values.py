"""The plain values that declarations are made of."""

import inspect
import math
import re
from datetime import timedelta
from typing import Any, Literal, TypeAlias

Manifest: TypeAlias = dict[str, Any]
# What becomes of a deleted object's dependents.
Propagation: TypeAlias = Literal["Background", "Foreground", "Orphan"]

NAMESPACE_NAME = re.compile(r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?")
_NAME = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")


def seconds(value: float | timedelta, what: str, *, zero: bool = False) -> float:
    """Read a duration, refusing anything that could not be scheduled."""
    amount = value.total_seconds() if isinstance(value, timedelta) else value
    is_number = isinstance(amount, int | float) and not isinstance(amount, bool) and math.isfinite(amount)
    if not is_number or amount < 0 or (amount == 0 and not zero):
        raise ValueError(f"{what} must be a positive number of seconds or a timedelta, not {value!r}.")
    return float(amount)


def whole_number(value: int, what: str, most: float = math.inf) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or not 1 <= value <= most:
        limit = f" to {most}" if most < math.inf else ""
        raise ValueError(f"{what} must be a whole number from 1{limit}, not {value!r}.")
    return value


def check_name(name: str, what: str) -> None:
    """Names end up in finalizers, URLs and metrics, so they are held to the strictest of those."""
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise ValueError(
            f"{name!r} cannot name {what}; use up to 63 letters, digits, '-', '_' or '.', "
            "with a letter or digit at each end."
        )


def check_model(model: Any, what: str) -> None:
    if not (isinstance(model, type) and hasattr(model, "model_validate")):
        raise ValueError(f"{what} must be a pydantic model class, not {model!r}.")


def check_function(function: Any, what: str, arguments: tuple[str, ...]) -> None:
    if not callable(function):
        raise ValueError(f"{what} must be a function, not {function!r}.")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise ValueError(f"{what} must not be a generator: remove `yield`.")
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-in functions have no signature.
        return
    try:
        signature.bind(*arguments)
    except TypeError:
        raise ValueError(f"{what} must take ({', '.join(arguments)}), not {signature}.") from None
