"""Whether a proxy stands between us and the API server.

libcurl cannot decide this: it would compare NO_PROXY with tls-server-name rather than with the server's host.
"""

import ipaddress
import os
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote, urlsplit

from operator_app.core.errors import ConfigurationError

# libcurl's scheme and the default port. As for kubectl, a SOCKS proxy resolves the server's name.
_SCHEMES = {"http": ("http", 80), "https": ("https", 443), "socks5": ("socks5h", 1080), "socks5h": ("socks5h", 1080)}


@dataclass(frozen=True)
class Proxy:
    address: str  # For messages.
    url: str = field(repr=False)  # With the password.


def choose_proxy(configured: str | None, scheme: str, host: str, port: int) -> Proxy | None:
    """The kubeconfig's proxy-url, or else the environment's proxy unless the host is exempt from it."""
    setting = "proxy-url" if configured else f"{scheme.upper()}_PROXY"
    url = str(configured or _variable(setting)).strip()
    if not url or (not configured and _exempt(host, port)):
        return None
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        proxy_scheme, default_port = _SCHEMES[parts.scheme]
        if not parts.hostname:
            raise ValueError
        login, at, address = parts.netloc.rpartition("@")
        address = address.encode("idna").decode()
        if not parts.port:
            address = f"{address.rstrip(':')}:{default_port}"
    except (KeyError, ValueError):
        raise ConfigurationError(
            f"{setting} cannot be used; write it like http://host:3128 or socks5://host:1080."
        ) from None
    return Proxy(address, f"{proxy_scheme}://{quote(login, safe='%:')}{at}{address}")


def _exempt(host: str, port: int) -> bool:
    entries = ["localhost", "127.0.0.0/8", "::1", *_variable("NO_PROXY").replace(",", " ").split()]
    if "*" in entries:
        return True
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        from urllib import request  # Only processes behind a proxy pay for this import.

        names = ",".join(entry.lstrip("*") for entry in entries)
        return request.proxy_bypass_environment(f"{host}:{port}", {"no": names})  # type: ignore[attr-defined]
    for entry in entries:  # The standard library's function knows no networks.
        with suppress(ValueError):
            if address in ipaddress.ip_network(entry.removesuffix(f":{port}").strip("[]"), strict=False):
                return True
    return False


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")
