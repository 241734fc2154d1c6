"""Where the API server is, and the options with which libcurl reaches it."""

import re
import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlsplit

import pycurl

from operator_app.core.errors import ConfigurationError
from operator_app.kube.kubeconfig import Selection
from operator_app.kube.proxy import Proxy, choose_proxy

_COMMON_OPTIONS = {
    # HTTP/2 costs both sides more CPU. So does gzip, which is therefore not asked for.
    pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
    pycurl.NOSIGNAL: True,
    pycurl.PATH_AS_IS: True,
    pycurl.NOPROXY: "",  # `choose_proxy` has already applied NO_PROXY.
    pycurl.CONNECTTIMEOUT: 10,
    # The server drops a connection that idled for 90 s, load balancers often after 60 s. Stay clear of both.
    pycurl.MAXAGE_CONN: 50,
    # A peer that vanished is noticed after a minute: libcurl sends nine probes.
    pycurl.TCP_KEEPALIVE: True,
    pycurl.TCP_KEEPIDLE: 30,
    pycurl.TCP_KEEPINTVL: 3,
}
_is_host = re.compile(r"[\w.:-]+", re.ASCII).fullmatch


@dataclass(frozen=True)
class Endpoint:
    """Equal endpoints can share connections."""

    url: str  # As the kubeconfig has it.
    base: str  # What libcurl gets before every path. Its host is the name that the certificate must have.
    host_header: bytes
    proxy: Proxy | None
    authority: str = field(repr=False)
    options: dict[int, Any] = field(repr=False)

    @classmethod
    def of(cls, selection: Selection, login: dict[str, Any]) -> "Endpoint":
        try:
            parts = urlsplit(login["server"].strip())
            default_port = {"http": 80, "https": 443}[parts.scheme]
            host, port = parts.hostname or "", parts.port or default_port
            address = name = _in_url(host)
        except (KeyError, ValueError):
            raise ConfigurationError(
                f"The server in {selection.origin} is not a URL; write it like https://host:6443."
            ) from None
        proxy = choose_proxy(selection.cluster.get("proxy-url"), parts.scheme, host, port)
        options = _COMMON_OPTIONS | {pycurl.PROXY: proxy.url if proxy else ""} | _tls_options(selection, login)
        if parts.scheme == "https" and "tls-server-name" in selection.cluster:
            try:
                name = _in_url(str(selection.cluster["tls-server-name"]))
            except ValueError:
                raise ConfigurationError(
                    f"The tls-server-name in {selection.origin} is not a host name; write it like api.example.com."
                ) from None
            options[pycurl.CONNECT_TO] = [f"::{address}:{port}"]
        netloc, prefix = parts.netloc.rpartition("@")[2], quote(parts.path.rstrip("/"), safe="/%:@")
        url, base = f"{parts.scheme}://{netloc}{prefix}", f"{parts.scheme}://{name}:{port}{prefix}"
        return cls(url, base, f"Host: {netloc}".encode(), proxy, login["authority"], options)

    def new_handle(self) -> pycurl.Curl:
        curl = pycurl.Curl()
        for option, value in self.options.items():
            curl.setopt(option, value)
        return curl


def _in_url(host: str) -> str:
    host = host.encode("idna").decode()
    if not _is_host(host):
        raise ValueError(host)
    return f"[{host}]" if ":" in host else host


def _tls_options(selection: Selection, login: dict[str, Any]) -> dict[int, Any]:
    """As for kubectl, an https:// proxy is verified in the same way as the server."""
    options: dict[int, Any] = {}
    if selection.cluster.get("insecure-skip-tls-verify"):
        options[pycurl.SSL_VERIFYPEER] = options[pycurl.PROXY_SSL_VERIFYPEER] = 0
        options[pycurl.SSL_VERIFYHOST] = options[pycurl.PROXY_SSL_VERIFYHOST] = 0
    elif login["authority"]:
        options[pycurl.CAINFO_BLOB] = options[pycurl.PROXY_CAINFO_BLOB] = login["authority"].encode()
        options[pycurl.CAPATH] = options[pycurl.PROXY_CAPATH] = None  # Or the system's would be trusted too.
    else:
        # The libcurl in pycurl's wheel does not read SSL_CERT_FILE and SSL_CERT_DIR.
        system = ssl.get_default_verify_paths()
        options[pycurl.CAINFO] = options[pycurl.PROXY_CAINFO] = system.cafile
        options[pycurl.CAPATH] = options[pycurl.PROXY_CAPATH] = system.capath
    if pair := login["certificate"] + login["key"]:
        options[pycurl.SSLCERT_BLOB] = options[pycurl.SSLKEY_BLOB] = pair.encode()
    return options
