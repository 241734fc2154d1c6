"""The probe server of informers and workers."""

import socket
import struct
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from operator_app.common import probes
from operator_app.core.errors import ConfigurationError


@pytest.fixture
def serve():
    """Starts a server on a free port, and returns its address."""
    with ExitStack() as stack:

        def start(live=lambda: "", ready=lambda: "", host="127.0.0.1"):
            server = stack.enter_context(probes.serve_probes((host, 0), live, ready))
            stack.callback(server.shutdown)
            return server.server_address[:2]

        yield start


def ask(address, path, method="GET"):
    with closing(HTTPConnection(*address, timeout=30)) as connection:
        connection.request(method, path)
        response = connection.getresponse()
        assert response.headers["Content-Type"] == "text/plain; charset=utf-8"
        return response.status, response.read().decode()


def test_each_path_answers_with_its_problem_and_a_process_that_is_not_live_is_not_ready(serve):
    problems = {"live": "", "ready": ""}
    address = serve(lambda: problems["live"], lambda: problems["ready"])
    assert ask(address, "/healthz") == ask(address, "/readyz?verbose") == (200, "ok\n")
    assert ask(address, "/") == (404, "Ask for /healthz or /readyz.\n")

    problems["ready"] = "Café is not synced."
    assert ask(address, "/healthz") == (200, "ok\n")
    assert ask(address, "/readyz") == ask(address, "/readyz", "OPTIONS") == (503, "Café is not synced.\n")
    assert ask(address, "/readyz", "HEAD") == (503, "")

    problems["live"] = "It is stuck."
    assert ask(address, "/healthz") == ask(address, "/readyz") == (503, "It is stuck.\n")


def test_a_slow_client_delays_nobody_and_still_gets_its_answer(serve, monkeypatch):
    monkeypatch.setattr(probes, "CLIENT_TIMEOUT", 600)
    address = serve()
    with socket.create_connection(address, timeout=30) as slow:
        slow.sendall(b"GET /healthz HTTP/1.1\r\n")
        assert ask(address, "/healthz") == (200, "ok\n")
        slow.sendall(b"\r\n")
        assert slow.makefile("rb").read().endswith(b"\r\n\r\nok\n")


def test_a_silent_client_is_disconnected(serve, monkeypatch):
    monkeypatch.setattr(probes, "CLIENT_TIMEOUT", 0.05)
    with socket.create_connection(serve(), timeout=30) as silent:
        assert silent.recv(1) == b""


def test_requests_and_broken_connections_print_nothing(serve, capfd):
    asked, gone, handlers = threading.Event(), threading.Event(), []

    def ready():
        handlers.append(threading.current_thread())
        asked.set()
        gone.wait(30)
        return ""

    address = serve(ready=ready)
    with socket.create_connection(address, timeout=30) as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # Closing resets it.
        client.sendall(b"GET /readyz HTTP/1.1\r\n\r\n")
        assert asked.wait(30)
    gone.set()
    handlers[0].join(30)
    with socket.create_connection(address, timeout=30) as client:
        client.sendall(b"this is not a request HTTP/1.1\r\n")
        assert client.makefile("rb").read().startswith(b"HTTP/1.1 400")
    assert ask(address, "/healthz") == (200, "ok\n")
    assert capfd.readouterr() == ("", "")


def test_starting_looks_up_no_host_name(serve, monkeypatch):
    monkeypatch.setattr(socket, "gethostbyaddr", lambda host: pytest.fail(f"It looked up {host}."))
    assert ask(serve(), "/healthz") == (200, "ok\n")


def test_an_ipv6_address_is_written_in_brackets(serve):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("This host has no IPv6 loopback.")
    assert ask(serve(host="[::1]"), "/healthz") == (200, "ok\n")


def test_a_busy_port_is_named_with_the_setting(serve):
    address = serve()
    with pytest.raises(ConfigurationError, match=rf"127.0.0.1:{address[1]} .*in use.*OPERATOR_PROBE_ADDRESS"):
        probes.serve_probes(address, str, str)
