"""Sends one request, and decides when it is safe to send it again."""

import re
import time
from collections.abc import Callable

from operator_app.kube import failures
from operator_app.kube.connection import Connection, Pool
from operator_app.kube.credentials import Credentials, Identity
from operator_app.kube.response import Response

_is_target = re.compile(r"/[!-~]*").fullmatch


class Transport:
    def __init__(self, credentials: Credentials, user_agent: str, observe: Callable[[str, int], None] | None) -> None:
        self._credentials = credentials
        self._user_agent = " ".join(user_agent.split())
        self._observe = observe
        self._pool = Pool()

    def send(
        self, method: str, target: str, headers: str, body: bytes, timeout: float, *, stream: bool = False
    ) -> tuple[Connection, Response]:
        """Return a successful answer, or raise. With `stream`, its connection becomes the caller's."""
        if not _is_target(target):
            raise ValueError(f"{target!r} is not a path: it must start with '/' and be percent-encoded.")
        identity = self._credentials.current()
        connection, response = self._exchange(identity, method, target, headers, body, timeout, stream)
        # A 401 comes before the server acts, so even a write can be repeated.
        if response.status == 401 and (other := self._credentials.instead_of(identity)):
            connection, response = self._exchange(other, method, target, headers, body, timeout, stream)
        if response.status < 300:
            return connection, response
        error = failures.refusal(response.status, response.take(), response.header(b"retry-after"))
        if response.status == 401:
            mend = self._credentials.problem or "They may have expired, or belong to another cluster."
            error.args = (f"{error}: {identity.endpoint.url} does not accept our credentials. {mend}",)
        raise error

    def close(self) -> None:
        self._pool.close()

    def _exchange(
        self,
        identity: Identity,
        method: str,
        target: str,
        headers: str,
        body: bytes,
        timeout: float,
        stream: bool,
    ) -> tuple[Connection, Response]:
        endpoint = identity.endpoint
        request = (
            f"{method} {endpoint.prefix}{target} HTTP/1.1\r\n{endpoint.headers}{identity.headers}"
            f"User-Agent: {self._user_agent}\r\n{headers}\r\n"
        ).encode() + body
        deadline = time.monotonic() + timeout
        pooled = not stream
        while True:
            connection = None
            try:
                connection = self._pool.take(endpoint, deadline) if pooled else Connection(endpoint, deadline)
                response = self._converse(connection, request, deadline, stream)
            except OSError as error:
                if self._observe:
                    self._observe(method, 0)
                # The server may have closed an idle connection just as we used it. A write may have
                # been carried out all the same, so only a read is repeated.
                was_idle = connection is not None and connection.idle_since > 0
                if method != "GET" or not was_idle or isinstance(error, TimeoutError):
                    raise failures.unreachable(endpoint, error) from None
                pooled = False
            else:
                if self._observe:
                    self._observe(method, response.status)
                return connection, response

    def _converse(self, connection: Connection, request: bytes, deadline: float, stream: bool) -> Response:
        try:
            response = connection.ask(request, deadline)
            if stream and response.status < 300:
                return response
            while not response.complete:
                connection.read(response, deadline)
        except BaseException:  # A run's timeout, too: the next request must not read this one's answer.
            connection.close()
            raise
        if response.reusable:
            self._pool.give_back(connection)
        else:
            connection.close()
        return response
