"""Sends a request again that the API server has asked us to hold back."""

from collections.abc import Callable
from typing import TypeVar

from operator_app.core.errors import ApiError

_T = TypeVar("_T")

TRIES = 10


def resend(send: Callable[[], _T], wait: Callable[[ApiError, int], object], *, is_read: bool, tries: int = TRIES) -> _T:
    """`wait` comes between two tries. It gets the refusal, and how many there have been."""
    for refusals in range(1, tries):
        try:
            return send()
        except ApiError as error:
            if not may_resend(error, is_read=is_read):
                raise
            wait(error, refusals)
    return send()


def may_resend(error: ApiError, *, is_read: bool) -> bool:
    """Only a 429 is sure to come before the server acts."""
    return error.status == 429 or bool(is_read and error.status >= 500 and error.retry_after)
