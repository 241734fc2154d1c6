"""Proxies that put faults between a client and the sandbox's real servers. Each serves once it is made."""

import contextlib
import http.client
import json
import select
import socket
import ssl
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http import HTTPStatus
from io import BufferedReader
from typing import Self
from urllib.parse import parse_qsl, urlsplit

from operator_app.sandbox import Sandbox, free_port

REASONS = {410: "Expired", 422: "Invalid", 500: "InternalError", 504: "Timeout"}
HOP_BY_HOP = {"connection", "content-length", "host", "keep-alive", "transfer-encoding"}


@dataclass(eq=False)
class Request:
    """One request. `time` is `time.monotonic()`; `status` is None until there is an answer."""

    time: float
    method: str
    path: str
    query: dict[str, str]
    user_agent: str
    body: bytes
    authorization: str = field(default="", repr=False)
    accept: str = ""
    namespace: str = ""
    resource: str = ""  # The plural; empty for discovery.
    name: str = ""
    subresource: str = ""
    status: int | None = None

    def __post_init__(self) -> None:
        parts = self.path.strip("/").split("/")
        parts = {"api": parts[2:], "apis": parts[3:]}.get(parts[0], [])
        if len(parts) > 2 and parts[0] == "namespaces" and parts[2] not in ("status", "finalize"):
            self.namespace, parts = parts[1], parts[2:]
        self.resource, self.name, self.subresource = [*parts, "", "", ""][:3]

    @property
    def is_watch(self) -> bool:
        return self.method == "GET" and self.query.get("watch", "").lower() in ("1", "true")

    @property
    def is_list(self) -> bool:
        return self.method == "GET" and bool(self.resource) and not self.name and not self.is_watch


Match = Callable[[Request], object]


@dataclass(eq=False)
class Rule:
    """A fault, in force until removed. `hits` counts the requests it has met."""

    action: str
    match: Match
    times: int | None = None
    seconds: float = 0
    status: int = 0
    retry_after: int | None = None
    body: bytes = b""

    def __post_init__(self) -> None:
        self.removed = threading.Event()
        self._met: set[Request] = set()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()

    @property
    def hits(self) -> int:
        return len(self._met)

    def remove(self) -> None:
        self.removed.set()

    def meets(self, request: Request) -> bool:
        if self.removed.is_set() or not self.match(request):
            return False
        with self._lock:
            if self.times is None or self.hits < self.times:
                self._met.add(request)
            return request in self._met


class Listener(ABC):
    """A loopback port with a thread for each connection."""

    def __init__(self) -> None:
        self.port = free_port()
        self._socket = socket.create_server(("127.0.0.1", self.port), backlog=512)
        self._clients: set[socket.socket] = set()
        self._closed = threading.Event()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def cut(self) -> None:
        """Drop every open connection. New ones are still accepted."""
        for client in self._clients.copy():
            self._clients.discard(client)
            _hang_up(client)

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            with contextlib.suppress(OSError):
                _connect(self.port).close()  # Closing a socket does not wake its accept().
            self._acceptor.join()
            self.cut()

    def _accept(self) -> None:
        with self._socket:
            while True:
                client, _ = self._socket.accept()
                if self._closed.is_set():
                    client.close()
                    return
                self._clients.add(client)
                threading.Thread(target=self._attend, args=(client,), daemon=True).start()

    def _attend(self, client: socket.socket) -> None:
        # A server that is down shows to the client as a dropped connection.
        with client, contextlib.suppress(OSError, http.client.HTTPException):
            try:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._serve(client)
            finally:
                self._clients.discard(client)

    @abstractmethod
    def _serve(self, client: socket.socket) -> None:
        """Attend to one connection until it ends."""


class FaultProxy(Listener):
    """Plain HTTP in front of the sandbox's API server. Rules can be added and removed at any time."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.requests: list[Request] = []
        self._api_port = sandbox.api_port
        self._tls = ssl.create_default_context(cafile=sandbox.ca_file)
        self._rules: list[Rule] = []
        self._watches: dict[Request, socket.socket] = {}
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"

    def close(self) -> None:
        super().close()
        for rule in self._rules:
            rule.remove()

    def open_watches(self) -> list[Request]:
        return list(self._watches.copy())

    def cut_watches(self, match: Match | None = None) -> int:
        """Drop open watches in mid-stream, with any events held back, and say how many."""
        chosen = [request for request in self.open_watches() if match is None or match(request)]
        for request in chosen:
            if client := self._watches.pop(request, None):
                _hang_up(client)
        return len(chosen)

    def cut_requests(self) -> None:
        """Drop every connection but the watches."""
        for client in self._clients - set(self._watches.copy().values()):
            _hang_up(client)

    def refuse(self, match: Match, status: int, retry_after: int | None = None, times: int | None = None) -> Rule:
        return self._add(Rule("refuse", match, times=times, status=status, retry_after=retry_after))

    def answer(self, match: Match, status: int, body: bytes = b"<h1>Not Found</h1>") -> Rule:
        """Answer in the server's place, as a gateway does."""
        return self._add(Rule("answer", match, status=status, body=body))

    def hold(self, match: Match) -> Rule:
        """Forward the request only once the rule is removed, even if its sender has gone by then."""
        return self._add(Rule("hold", match))

    def hold_response(self, match: Match) -> Rule:
        """Forward the request, and keep the answer until the rule is removed. A hit means it was answered."""
        return self._add(Rule("hold_response", match))

    def delay(self, match: Match, seconds: float) -> Rule:
        return self._add(Rule("delay", match, seconds=seconds))

    def lag_watch(self, match: Match, seconds: float) -> Rule:
        """Deliver events that much later, on open watches too. Removing the rule delivers the backlog."""
        return self._add(Rule("lag_watch", match, seconds=seconds))

    def hold_watch(self, match: Match) -> Rule:
        """Keep events, and the end of the stream, until the rule is removed, on open watches too."""
        return self.lag_watch(match, float("inf"))

    def starve_watch(self, match: Match) -> Rule:
        """New watches get no event and end on time, as on a server whose watch cache lags."""
        return self._add(Rule("starve_watch", lambda request: request.is_watch and match(request)))

    def expire_watch(self, match: Match, times: int | None = 1) -> Rule:
        """Answer new watches as the server does when their resourceVersion is too old."""
        return self._add(Rule("expire_watch", lambda request: request.is_watch and match(request), times))

    def _add(self, rule: Rule) -> Rule:
        self._rules.append(rule)
        return rule

    def _meeting(self, action: str, request: Request) -> Iterator[Rule]:
        return (rule for rule in self._rules if rule.action == action and rule.meets(request))

    def _serve(self, client: socket.socket) -> None:
        upstream = http.client.HTTPSConnection("127.0.0.1", self._api_port, context=self._tls)
        with contextlib.closing(upstream), client.makefile("rb") as reader:
            while line := reader.readline().decode():
                method, target, _ = line.split()
                received = http.client.parse_headers(reader)
                body = _read_body(reader, received)
                headers = {name: value for name, value in received.items() if name.lower() not in HOP_BY_HOP}
                url, agent = urlsplit(target), received.get("User-Agent", "")
                query = dict(parse_qsl(url.query, keep_blank_values=True))
                request = Request(
                    time.monotonic(), method, url.path, query, agent, body, received["Authorization"] or ""
                )
                request.accept = received.get("Accept", "")
                self.requests.append(request)

                for rule in self._meeting("delay", request):
                    rule.removed.wait(rule.seconds)
                for rule in self._meeting("hold", request):
                    rule.removed.wait()
                if self._closed.is_set():
                    return
                if answer := self._invented_answer(request):
                    client.sendall(answer)
                    continue
                if rule := next(self._meeting("starve_watch", request), None):
                    request.status = 200
                    client.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
                    rule.removed.wait(int(request.query["timeoutSeconds"]))
                    client.sendall(b"0\r\n\r\n")
                    continue

                if upstream.sock is not None and _readable([upstream.sock], 0):
                    upstream.close()  # The server hung up while the connection was idle.
                if request.is_watch:
                    # The end of the stream is then the end of the connection, and needs no parsing.
                    upstream.request(method, target, headers={**headers, "Connection": "close"})
                    self._relay_watch(request, client, upstream.sock)
                    return
                upstream.request(method, target, body or None, headers)
                response = upstream.getresponse()
                answer = _response(response.status, response.getheaders(), response.read())
                self._answered(request, response.status)
                client.sendall(answer)
                if received.get("Connection", "").lower() == "close":
                    return

    def _invented_answer(self, request: Request) -> bytes | None:
        headers = [("Content-Type", "application/json")]
        if rule := next(self._meeting("refuse", request), None):
            request.status = rule.status
            status = _status(rule.status, "refused by the fault proxy")
            if rule.retry_after is not None:
                headers.append(("Retry-After", str(rule.retry_after)))
                status["details"] = {"retryAfterSeconds": rule.retry_after}
            return _response(rule.status, headers, json.dumps(status).encode())
        if rule := next(self._meeting("answer", request), None):
            request.status = rule.status
            return _response(rule.status, [], rule.body)
        if next(self._meeting("expire_watch", request), None):
            request.status = 200
            event = {"type": "ERROR", "object": _status(410, "too old resource version")}
            return _response(200, headers, json.dumps(event).encode() + b"\n", chunked=True)
        return None

    def _answered(self, request: Request, status: int) -> None:
        request.status = status
        for rule in self._meeting("hold_response", request):
            rule.removed.wait()

    def _relay_watch(self, request: Request, client: socket.socket, upstream: socket.socket) -> None:
        received = b""
        while b"\r\n\r\n" not in received:
            if not (data := upstream.recv(65536)):
                return
            received += data
        head, gap, events = received.partition(b"\r\n\r\n")
        self._answered(request, int(head.split()[1]))
        if request.status == 200:
            self._watches[request] = client
        try:
            client.sendall(head + gap)
            self._relay_events(request, client, upstream, events)
        finally:
            self._watches.pop(request, None)

    def _relay_events(self, request: Request, client: socket.socket, upstream: socket.socket, first: bytes) -> None:
        upstream.setblocking(False)
        backlog = deque([(time.monotonic(), first)] if first else [])
        flowing = True
        while True:
            flowing = flowing and _drain(upstream, backlog)
            rules = self._meeting("lag_watch", request) if request.status == 200 else ()
            lag = max((rule.seconds for rule in rules), default=0)
            while backlog and backlog[0][0] + lag <= time.monotonic():
                client.sendall(backlog.popleft()[1])
            if not flowing and not backlog:
                return
            # A watching client sends nothing, so a readable one has hung up or been cut.
            if client.fileno() in _readable([client, upstream][: 1 + flowing], 0.01 if backlog else None):
                return


class TcpProxy(Listener):
    """Forwards its own `port` to the given loopback port, such as Redis's. `traffic` is what it was sent."""

    def __init__(self, port: int) -> None:
        self.traffic: list[bytes] = []
        self._target = port
        self._frozen_word = b""
        self._flowing = threading.Event()
        self._flowing.set()
        super().__init__()

    def freeze(self, word: bytes = b"") -> None:
        """Stop forwarding, or only where `word` passes. Connections stay open, and their bytes arrive after `thaw`."""
        self._frozen_word = word
        self._flowing.clear()

    def thaw(self) -> None:
        self._flowing.set()

    def has_met(self, word: bytes) -> bool:
        return any(word in data for data in self.traffic.copy())

    def close(self) -> None:
        super().close()
        self.thaw()

    def _serve(self, client: socket.socket) -> None:
        with _connect(self._target) as upstream:
            # A thread for each direction, or a long pipeline could block both ends in send().
            back = threading.Thread(target=self._pump, args=(client, upstream, client), daemon=True)
            back.start()
            self._pump(client, client, upstream)
            back.join()

    def _pump(self, client: socket.socket, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self.traffic.append(data)
                if self._frozen_word in data:
                    self._flowing.wait()
                if client not in self._clients:  # Cut while frozen: these bytes are lost.
                    break
                sink.sendall(data)
        _hang_up(sink)


def _connect(port: int) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def _hang_up(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _readable(sockets: list[socket.socket], timeout: float | None) -> set[int]:
    poll = select.poll()
    for connection in sockets:
        poll.register(connection, select.POLLIN)
    return {descriptor for descriptor, _ in poll.poll(None if timeout is None else timeout * 1000)}


def _drain(upstream: socket.socket, backlog: deque[tuple[float, bytes]]) -> bool:
    """Move what has arrived into the backlog, and say whether more can come."""
    try:
        while data := upstream.recv(65536):
            backlog.append((time.monotonic(), data))
    except ssl.SSLWantReadError:
        return True
    except OSError:
        return False
    return False


def _read_body(reader: BufferedReader, headers: http.client.HTTPMessage) -> bytes:
    if headers.get("Transfer-Encoding") != "chunked":
        return reader.read(int(headers.get("Content-Length", 0)))
    body = b""
    while size := int(reader.readline(), 16):
        body += reader.read(size + 2)[:size]
    reader.readline()
    return body


def _status(code: int, message: str) -> dict[str, object]:
    return {
        "kind": "Status",
        "apiVersion": "v1",
        "metadata": {},
        "status": "Failure",
        "message": message,
        "reason": REASONS.get(code) or HTTPStatus(code).phrase.replace(" ", ""),
        "code": code,
    }


def _response(status: int, headers: list[tuple[str, str]], body: bytes, *, chunked: bool = False) -> bytes:
    lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}"]
    lines += [f"{name}: {value}" for name, value in headers if name.lower() not in HOP_BY_HOP]
    lines.append("Transfer-Encoding: chunked" if chunked else f"Content-Length: {len(body)}")
    if chunked:
        body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + body
