"""Whether a proxy stands between us and the API server, and how to get through it."""

import base64
import ipaddress
import os
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from operator_app.core.errors import ConfigurationError

_DEFAULT_PORTS = {"http": 80, "socks5": 1080, "socks5h": 1080}


@dataclass(frozen=True)
class Proxy:
    host: str
    port: int
    socks: bool
    username: str = field(repr=False)
    password: str = field(repr=False)

    @property
    def headers(self) -> str:
        secret = base64.b64encode(f"{self.username}:{self.password}".encode()).decode()
        return f"Proxy-Authorization: Basic {secret}\r\n" if self.username else ""

    def tunnel(self, sock: socket.socket, host: str, port: int) -> None:
        (self._socks_tunnel if self.socks else self._http_tunnel)(sock, host, port)

    def _http_tunnel(self, sock: socket.socket, host: str, port: int) -> None:
        target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        sock.sendall(f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{self.headers}\r\n".encode())
        head = b""
        while not head.endswith(b"\r\n\r\n") and len(head) < 16384:
            head += _read(sock, 1)  # Whatever follows the head belongs to TLS.
        status = head.partition(b"\r\n")[0].partition(b" ")[2].decode("latin-1")
        if not status.startswith("2"):
            raise ConnectionError(f"the proxy answered {status[:80]!r}")

    def _socks_tunnel(self, sock: socket.socket, host: str, port: int) -> None:
        sock.sendall(b"\5\2\0\2" if self.username else b"\5\1\0")
        method = _read(sock, 2)
        if method == b"\5\2":
            sock.sendall(b"\1" + _counted(self.username) + _counted(self.password))
            admitted = _read(sock, 2)[1] == 0
        else:
            admitted = method == b"\5\0"
        if not admitted:
            raise ConnectionError("the proxy refused our login")
        sock.sendall(b"\5\1\0\3" + _counted(host) + port.to_bytes(2))
        _, outcome, _, address_type = _read(sock, 4)
        if outcome:
            raise ConnectionError(f"the proxy could not connect (SOCKS error {outcome})")
        _read(sock, ({1: 4, 4: 16}.get(address_type) or _read(sock, 1)[0]) + 2)


def choose_proxy(configured: str | None, scheme: str, host: str, port: int) -> Proxy | None:
    """The kubeconfig's proxy-url, or else the environment's proxy unless the host is exempt from it."""
    setting = "proxy-url" if configured else f"{scheme.upper()}_PROXY"
    url = str(configured or _variable(setting)).strip()
    if not url or (not configured and _exempt(host, port)):
        return None
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        default_port = _DEFAULT_PORTS[parts.scheme]
        if not parts.hostname:
            raise ValueError
        login = unquote(parts.username or ""), unquote(parts.password or "")
        return Proxy(parts.hostname, parts.port or default_port, parts.scheme != "http", *login)
    except (KeyError, ValueError):
        raise ConfigurationError(
            f"{setting} cannot be used; write it like http://host:3128 or socks5://host:1080."
        ) from None


def _exempt(host: str, port: int) -> bool:
    address = None
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
    if host == "localhost" or (address and address.is_loopback):
        return True
    for entry in _variable("NO_PROXY").lower().replace(",", " ").split():
        name = entry.removesuffix(f":{port}").strip("[]")
        if name in ("*", host) or (not address and host.endswith("." + name.lstrip("*."))):
            return True
        with suppress(ValueError):
            if address and address in ipaddress.ip_network(name, strict=False):
                return True
    return False


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _counted(text: str) -> bytes:
    data = text.encode()[:255]
    return bytes([len(data)]) + data


def _read(sock: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := sock.recv(size - len(data))):
            raise ConnectionError("the proxy closed the connection")
        data += more
    return data
