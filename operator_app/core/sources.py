"""Event sources outside Kubernetes."""

from collections.abc import Awaitable, Callable, Mapping
from datetime import timedelta
from typing import Any, ClassVar, Literal

from operator_app.core.errors import ConfigurationError, declaring
from operator_app.core.signals import refresh_requested
from operator_app.core.values import check_function, check_name, seconds, whole_number

MAX_CONCURRENCY = 256  # Each fetch takes two threads.


class External:
    """A source of JSON values by string key."""

    type: ClassVar[Literal["polling", "each", "inbound"]]

    def __init__(self, name: str) -> None:
        with declaring(type(self).__name__):
            check_name(name, "a source")
        self.name = name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


class Polled(External):
    _fetch_arguments: ClassVar[tuple[str, ...]]
    concurrency = 8  # How many fetches its informer may have under way.

    def __init__(
        self,
        name: str,
        fetch: Callable[..., Any],
        every: float | timedelta,
        *,
        timeout: float | timedelta = 60,
    ) -> None:
        super().__init__(name)
        with declaring(repr(self)):
            check_function(fetch, "fetch", self._fetch_arguments)
            self.every = seconds(every, "every")
            self.timeout = seconds(timeout, "timeout")
        self.fetch = fetch

    def refresh(self) -> None:
        """Poll now, from any process. Inside a transaction it waits for the commit."""
        if not refresh_requested.send(type(self), source=self):
            raise ConfigurationError(f"{self!r} cannot be refreshed before Django is set up; call django.setup().")


class Polling(Polled):
    """`fetch()` returns `{key: JSON value}` for the whole system. Runs wait for its first success."""

    type = "polling"
    _fetch_arguments = ()
    fetch: Callable[[], Mapping[str, Any] | Awaitable[Mapping[str, Any]]]


class PollingEach(Polled):
    """`fetch(key)` returns a JSON value or None. A key is polled for as long as some primary reads it."""

    type = "each"
    _fetch_arguments = ("key",)
    fetch: Callable[[str], Any]

    def __init__(
        self,
        name: str,
        fetch: Callable[..., Any],
        every: float | timedelta,
        *,
        timeout: float | timedelta = 60,
        concurrency: int = Polled.concurrency,
    ) -> None:
        super().__init__(name, fetch, every, timeout=timeout)
        with declaring(repr(self)):
            self.concurrency = whole_number(concurrency, "concurrency", MAX_CONCURRENCY)


class Inbound(External):
    """Values pushed to `POST /api/v1/inbound/{name}/`."""

    type = "inbound"

    def __init__(self, name: str, *, max_keys: int = 100_000, max_bytes: int = 64 << 20) -> None:
        super().__init__(name)
        with declaring(repr(self)):
            self.max_keys = whole_number(max_keys, "max_keys")
            self.max_bytes = whole_number(max_bytes, "max_bytes")
