"""Where the API server is, and how to open a socket to it."""

import socket
import ssl
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlsplit

from operator_app.core.errors import ConfigurationError
from operator_app.kube.kubeconfig import Selection
from operator_app.kube.proxy import Proxy, choose_proxy

# A peer that vanished without a word is noticed after a minute. macOS calls the first one TCP_KEEPALIVE.
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


@dataclass(frozen=True)
class Endpoint:
    """Equal endpoints can share connections."""

    url: str
    host: str
    port: int
    tls_name: str
    proxy: Proxy | None
    prefix: str  # Goes before every path.
    headers: str = field(repr=False)
    tls_inputs: tuple[object, ...] = field(repr=False)
    tls: ssl.SSLContext | None = field(compare=False)

    @classmethod
    def of(cls, selection: Selection, login: dict[str, Any]) -> "Endpoint":
        try:
            parts = urlsplit(login["server"].strip())
            host, port = parts.hostname or "", parts.port or {"http": 80, "https": 443}[parts.scheme]
            if parts.scheme not in ("http", "https") or not host.encode("idna"):
                raise ValueError
        except (KeyError, ValueError):
            raise ConfigurationError(
                f"The server in {selection.origin} is not a URL; write it like https://host:6443."
            ) from None
        authority = parts.netloc.rpartition("@")[2]
        prefix = quote(parts.path.rstrip("/"), safe="/%:@")
        url, headers = f"{parts.scheme}://{authority}{prefix}", f"Host: {authority}\r\n"
        proxy = choose_proxy(selection.cluster.get("proxy-url"), parts.scheme, host, port)
        verify = not selection.cluster.get("insecure-skip-tls-verify")
        inputs = (verify, login["authority"], login["certificate"], login["key"])
        tls = _tls_context(selection.origin, *inputs) if parts.scheme == "https" else None
        if proxy and not tls and not proxy.socks:
            prefix, headers = url, headers + proxy.headers
        tls_name = str(selection.cluster.get("tls-server-name", host))
        return cls(url, host, port, tls_name, proxy, prefix, headers, inputs, tls)

    def connect(self, timeout: float) -> socket.socket:
        peer = self.proxy or self
        sock = socket.create_connection((peer.host, peer.port), timeout)
        try:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name, value in _KEEPALIVE.items():
                with suppress(AttributeError, OSError):
                    sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
            if self.proxy and (self.tls or self.proxy.socks):
                self.proxy.tunnel(sock, self.host, self.port)
            return self.tls.wrap_socket(sock, server_hostname=self.tls_name) if self.tls else sock
        except BaseException:
            sock.close()
            raise


def _tls_context(origin: str, verify: bool, authority: str, certificate: str, key: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # As for kubectl, any certificate in the bundle is trusted, not only a root.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif not authority:
        context.load_default_certs()
    else:
        try:
            context.load_verify_locations(cadata=authority)
        except (ssl.SSLError, ValueError):
            raise ConfigurationError(
                f"The certificate-authority of {origin} is not a PEM certificate; copy it again, whole."
            ) from None
    if certificate or key:
        with tempfile.NamedTemporaryFile("w") as file:  # `ssl` takes a key only from a file.
            file.write(certificate + key)
            file.flush()
            try:
                context.load_cert_chain(file.name, password="")  # Or OpenSSL would prompt for one.
            except ssl.SSLError:
                raise ConfigurationError(
                    f"The client-certificate and client-key of {origin} are not a matching pair; "
                    "give both, in PEM and without a passphrase."
                ) from None
    return context
