"""`/healthz` and `/readyz` for informers and workers. They answer from memory, without asking Redis or the cluster."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, TypeAlias

from operator_app.core.errors import ConfigurationError

# Returns what is wrong, or "".
Probe: TypeAlias = Callable[[], str]

# Seconds that a client may send nothing before it is disconnected, which frees its thread.
CLIENT_TIMEOUT = 5.0


def serve_probes(address: tuple[str, int] | None, live: Probe, ready: Probe) -> ThreadingHTTPServer | None:
    """Answer at `address`, in background threads. Without an address, do nothing."""
    if address is None:
        return None
    host, port = address[0].strip("[]"), address[1]
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ConfigurationError(
            f"The probes cannot listen on {address[0]}:{port} ({error.strerror}); change OPERATOR_PROBE_ADDRESS."
        ) from None
    server = _ProbeServer(listener, {"/healthz": live, "/readyz": lambda: live() or ready()})
    threading.Thread(target=server.serve_forever, name="probes", daemon=True).start()
    return server


class _ProbeServer(ThreadingHTTPServer):
    def __init__(self, listener: socket.socket, probes: dict[str, Probe]) -> None:
        # If it bound a socket itself, it would look up the host's name, which takes seconds where DNS is down.
        super().__init__(listener.getsockname(), _ProbeHandler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.probes = probes


class _ProbeHandler(BaseHTTPRequestHandler):
    server: _ProbeServer
    protocol_version = "HTTP/1.1"

    def handle(self) -> None:
        self.connection.settimeout(CLIENT_TIMEOUT)
        # Otherwise each client that disconnects early would print a traceback.
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        probe = self.server.probes.get(self.path.partition("?")[0])
        if probe is None:
            self._answer(HTTPStatus.NOT_FOUND, "Ask for /healthz or /readyz.")
        elif problem := probe():
            self._answer(HTTPStatus.SERVICE_UNAVAILABLE, problem)
        else:
            self._answer(HTTPStatus.OK, "ok")

    # The health checks of load balancers use these too.
    do_HEAD = do_OPTIONS = do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing: the kubelet asks every few seconds."""

    def _answer(self, status: HTTPStatus, text: str) -> None:
        body = f"{text}\n".encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
