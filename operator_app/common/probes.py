"""`/healthz` and `/readyz` for informers and workers. They answer from memory, so they cost nothing."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

from operator_app.conf import settings
from operator_app.core.errors import ConfigurationError

# Returns what is wrong, or "".
Probe: TypeAlias = Callable[[], str]


def serve_probes(live: Probe, ready: Probe) -> None:
    """Listen on `OPERATOR_PROBE_ADDRESS`, if it is set."""
    address = settings().probe_address
    if address is None:
        return
    host, port = address[0].strip("[]"), address[1]
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ConfigurationError(
            f"The probes cannot listen on {address[0]}:{address[1]} ({error.strerror}); change OPERATOR_PROBE_ADDRESS."
        ) from None
    probes = {b"/healthz": live, b"/readyz": lambda: live() or ready()}
    threading.Thread(target=_answer_forever, args=(listener, probes), name="probes", daemon=True).start()


def _answer_forever(listener: socket.socket, probes: dict[bytes, Probe]) -> None:
    while True:
        with suppress(OSError), listener.accept()[0] as connection:
            connection.settimeout(1)
            with connection.makefile("rb") as request:
                path = request.readline(1024).partition(b" ")[2].partition(b" ")[0].partition(b"?")[0]
                # Closing with unread headers would reset the connection under the answer.
                for _ in range(100):
                    if not request.readline(8192).strip():
                        break
            problem = probes[path]() if path in probes else "Ask for /healthz or /readyz."
            status = "404 Not Found" if path not in probes else "503 Service Unavailable" if problem else "200 OK"
            body = f"{problem or 'ok'}\n".encode()
            headers = f"Content-Type: text/plain; charset=utf-8\r\nContent-Length: {len(body)}\r\nConnection: close"
            connection.sendall(f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body)
