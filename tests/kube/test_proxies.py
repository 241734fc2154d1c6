import base64
import ssl

import pytest

from operator_app.core.errors import ApiError
from operator_app.kube.proxy import choose_proxy
from tests.kube.helpers import CONFIG_MAPS, Relay, Scripted, client_of, whoami


@pytest.mark.parametrize(("scheme", "proof"), [("http", base64.b64encode(b"me:p@ss")), ("socks5", b"\4p@ss")])
def test_proxy_url_is_used_with_its_login(sandbox, relay, tmp_path, monkeypatch, scheme, proof):
    monkeypatch.setenv("no_proxy", "*")
    proxy = f"{scheme}://me:p%40ss@127.0.0.1:{relay.port}"
    client = client_of(sandbox, tmp_path, proxy_url=proxy, tls_server_name="localhost")
    assert whoami(client) == "admin"
    client.watch(CONFIG_MAPS, "default", "", "", 60).close()
    assert [proof in greeting for greeting in relay.greetings] == [True, True]
    assert b"localhost" not in relay.greetings[0]  # The proxy is asked for the server, not for tls-server-name.
    with pytest.raises(ApiError, match=r"through the proxy.*not trusted.*other\.invalid"):
        whoami(client_of(sandbox, tmp_path, proxy_url=proxy, tls_server_name="other.invalid"))


def test_an_https_proxy_is_verified_like_the_server(sandbox, tmp_path):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*sandbox.issue_certificate("proxy"))
    with Relay(sandbox.api_port, tls) as relay:
        proxy = f"https://127.0.0.1:{relay.port}"
        with pytest.raises(ApiError, match="not trusted"):
            whoami(client_of(sandbox, tmp_path, proxy_url=proxy, certificate_authority=None))
        assert relay.greetings == []
        assert whoami(client_of(sandbox, tmp_path, proxy_url=proxy)) == "admin"
        assert relay.greetings[0].startswith(f"CONNECT 127.0.0.1:{sandbox.api_port} ".encode())


def test_a_refusal_by_the_proxy_is_named_without_the_password(sandbox, tmp_path):
    with Scripted(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n") as proxy:
        client = client_of(sandbox, tmp_path, proxy_url=f"http://me:s3cret@127.0.0.1:{proxy.port}")
        with pytest.raises(ApiError, match=f"proxy 127.0.0.1:{proxy.port}: the proxy answered 407") as error:
            whoami(client)
    assert "s3cret" not in str(error.value)


def test_loopback_never_goes_through_the_proxy_of_the_environment(sandbox, relay, tmp_path, monkeypatch):
    for name in ("https_proxy", "HTTPS_PROXY", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{relay.port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert whoami(client_of(sandbox, tmp_path)) == "admin"
    assert relay.greetings == []


@pytest.mark.parametrize(
    ("host", "no_proxy", "proxied"),
    [
        ("api.example.com", "", True),
        ("127.0.0.1", "", False),
        ("::1", "", False),
        ("localhost", "", False),
        ("api.example.com", "other, .Example.com,", False),
        ("api.example.com", "example.com:443", False),
        ("api.example.com", "example.com:80,ample.com", True),
        ("api.example.com", "*", False),
        ("api.example.com", "*.example.com", False),
        ("192.0.2.1", "192.0.2.1:443", False),
        ("192.0.2.1", "192.0.2.0/24", False),
        ("192.0.2.1", "2.1,::/0", True),
    ],
)
def test_which_hosts_go_through_the_proxy_of_the_environment(monkeypatch, host, no_proxy, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    monkeypatch.delenv("no_proxy", raising=False)
    assert (choose_proxy(None, "https", host, 443) is not None) == proxied
