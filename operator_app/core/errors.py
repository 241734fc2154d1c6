"""The exceptions that an author raises or catches, and those with which the framework ends a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from operator_app.core.values import seconds


class ConfigurationError(ImproperlyConfigured):
    """A wrong declaration or setting. The message is one sentence with the cause and the fix."""


@contextmanager
def declaring(what: str) -> Iterator[None]:
    """Turn a refused value into an error that names the declaration."""
    try:
        yield
    except ValueError as error:
        raise ConfigurationError(f"{what}: {error}") from None


class Waiting(Exception):
    """Stop this run early. The primary runs again when something it read or owns changes."""

    def __init__(self, message: str, retry_after: float | timedelta | None = None) -> None:
        super().__init__(message)
        self.retry_after = None if retry_after is None else seconds(retry_after, "retry_after", zero=True)


class WritesHeld(Waiting):
    """A person has held the writes to this kind. Every primary runs again once they are allowed."""

    def __init__(self, source: str, key: str) -> None:
        super().__init__(f"{source} {key.lstrip('/')} cannot be written, because writes to {source} are held")


class Skip(Exception):
    """End this run on purpose. It prunes nothing and is no error."""

    def __init__(self, message: str) -> None:
        super().__init__(message)


class Terminal(Exception):
    """An error that is not retried until something changes."""

    def __init__(self, message: str) -> None:
        super().__init__(message)


class ApiError(Exception):
    """The API server refused a request. `status` is the HTTP code, or 0 when no answer came."""

    def __init__(
        self,
        message: str = "",
        *,
        status: int = 0,
        reason: str = "",
        retry_after: float | None = None,
        details: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
        self.retry_after = retry_after
        self.details = details or {}


class NotFound(ApiError):
    """The object does not exist."""


class Conflict(ApiError):
    """The object changed since it was read. Left uncaught, the run is retried on the newer object."""


class Refused(ApiError, Terminal):
    """The API server will refuse this write until the code, the object or the schema changes."""


class Unchangeable(Refused):
    """The write would change an immutable field, which only a new object can do."""


class NotOwned(Exception):
    """The object exists and is not this primary's child. The primary wakes when it goes away."""


class Parked(BaseException):
    """The run met a source that is not synced. It starts again once that syncs, with no failure counted."""


class Stopped(Parked):
    """A pause, a switch or another revision refused the run a delete. It starts again once that is lifted."""


class LeaseLost(BaseException):
    """The run no longer holds its object, so it may neither read nor write."""


class Superseded(LeaseLost):
    """The primary was deleted or replaced, so there is nothing left for this run to do."""


class SwitchedOff(Exception):
    """The source is switched off, so its cache cannot be read and its objects must not be pruned."""


class ReadFirst(Exception):
    """A write assumed that its object does not exist, and the cache does not confirm that."""


class Deny(Exception):
    """Refuse the request that an admission function was called for. `field` is a path such as "spec.schedule"."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.causes = [(str(field or ""), str(message))]
