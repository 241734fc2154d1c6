"""Calls an author's `fetch`, within its timeout. A `key` of None stands for the whole source."""

import inspect
import json
import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

from django.db import connections

from operator_app.common.event_loop import AsyncCall
from operator_app.common.text import encodable
from operator_app.core.sources import Polled
from operator_app.external.calls import counted, hung_at_limit
from operator_app.external.values import check_key, encode_value

logger = logging.getLogger(__name__)

MAX_MESSAGE_LENGTH = 2000


class FetchFailed(Exception):
    """The author's `fetch` raised, hung, or returned something that is not JSON."""


class FetchHung(FetchFailed):
    """It gave no answer within the source's timeout."""


class SharedFetch(Protocol):
    """A fetch whose result other processes wait for."""

    @property
    def source(self) -> Polled: ...
    @property
    def key(self) -> str | None: ...
    def renew(self, waited: float) -> None: ...
    def succeed(self, values: Mapping[str, str]) -> None: ...
    def fail(self, message: str, *, hung: bool) -> bool: ...


def fetch_now(
    source: Polled,
    key: str | None,
    on_wait: Callable[[float], None],
    *,
    may_time_out: Callable[[], bool] = lambda: True,
    around: Callable[[], AbstractContextManager[Any]] = nullcontext,
) -> dict[str, str]:
    """Returns JSON by key. `on_wait` is called twice a second with the time so far, and may raise to give up.

    `around` is entered in the thread of the fetch.
    """
    what = f"Fetching {source.name}" if key is None else f"Fetching {json.dumps(key)} from {source.name}"
    if hung := hung_at_limit(source, key):
        raise FetchFailed(
            f"{what} was not tried, because {hung} earlier fetches still hang; give its client a timeout."
        )
    future: Future[dict[str, str]] = Future()
    started_call: Future[AsyncCall] = Future()

    def work() -> None:
        try:
            with counted(source, key), around():
                answer = source.fetch() if key is None else source.fetch(key)
                if inspect.isawaitable(answer):
                    started_call.set_result(AsyncCall(answer))
                    answer = started_call.result().wait()
                values = _encoded(source, answer if key is None else {key: answer})
            future.set_result(values)
        except BaseException as error:
            future.set_exception(error)
        finally:
            connections.close_all()

    # In a thread of its own, because a plain call that hangs cannot be stopped, only left behind.
    threading.Thread(target=work, name=f"fetch-{source.name}", daemon=True).start()
    started = time.monotonic()
    try:
        while not wait([future], min(0.5, source.timeout)).done:
            waited = time.monotonic() - started
            if waited >= source.timeout and may_time_out():
                raise FetchHung(f"{what} got no answer in {source.timeout:g} s.")
            on_wait(waited)
    except BaseException:
        started_call.add_done_callback(lambda call: call.result().cancel())
        raise
    if error := future.exception():
        raise FetchFailed(f"{what} failed: {type(error).__name__}: {error}") from error
    return future.result()


def fetch_and_report(
    fetch: SharedFetch, on_wait: Callable[[], None] = lambda: None, *, may_time_out: Callable[[], bool]
) -> None:
    def renew(waited: float) -> None:
        on_wait()
        fetch.renew(waited)

    try:
        values = fetch_now(fetch.source, fetch.key, renew, may_time_out=may_time_out)
    except FetchFailed as error:
        is_first = fetch.fail(encodable(str(error)[:MAX_MESSAGE_LENGTH]), hung=isinstance(error, FetchHung))
        logger.warning("%s", error, exc_info=error.__cause__ if is_first else None)
    else:
        fetch.succeed(values)


def _encoded(source: Polled, values: Any) -> dict[str, str]:
    if not isinstance(values, Mapping):
        raise TypeError(f"fetch must return a dict of values by key, not {type(values).__name__}.")
    return {
        check_key(name, source.name): encode_value(value, source.name, name)
        for name, value in values.items()
        if value is not None
    }
