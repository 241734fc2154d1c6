"""What the client makes of answers that the API server never gives, but a gateway before it may."""

import pytest

from operator_app.core.errors import ApiError
from tests.kube.helpers import CONFIG_MAPS, Scripted, client_of

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


@pytest.fixture(scope="module")
def gateway():
    with Scripted(b"") as running:
        yield running


@pytest.fixture(scope="module")
def client(sandbox, gateway, tmp_path_factory):
    return client_of(sandbox, tmp_path_factory.mktemp("gateway"), server=f"{gateway.url}/prefix")


@pytest.mark.parametrize(
    ("wire", "body"),
    [
        (OK + b"content-LENGTH:  5\r\n\r\nhello", b"hello"),
        (OK + b"Connection: Close\r\nContent-Length: 0\r\n\r\n", b""),
        (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n", b""),
        (CHUNKED + b"A;x=y\r\n0\r\n\r\n56789\r\n1\r\n!\r\n0\r\n\r\n", b"0\r\n\r\n56789!"),
        (CHUNKED + b"2\r\nok\r\n0\r\nTrailer: x\r\n\r\n", b"ok"),
        (b"HTTP/1.0 200 OK\r\n\r\nhello", b"hello"),
    ],
)
def test_every_framing_gives_the_body(client, gateway, wire, body):
    gateway.answer = wire
    assert client.request("GET", "/") == body


@pytest.mark.parametrize(
    "wire",
    [
        b"\x15\x03\x01",
        OK,
        OK + b"Content-Length: 5\r\n\r\nhel",
        OK + b"Content-Length: -1\r\n\r\n",
        CHUNKED + b"2\r\nok\r\n",
        CHUNKED + b"zz\r\nok\r\n",
    ],
)
def test_a_broken_answer_never_passes_for_a_whole_one(client, gateway, wire):
    gateway.answer = wire
    with pytest.raises(ApiError, match="No answer") as error:
        client.request("GET", "/")
    assert error.value.status == 0


def test_a_large_write_goes_out_at_once_and_follows_no_redirect(client, gateway):
    gateway.answer = b"HTTP/1.1 307 Elsewhere\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n"
    gateway.heads.clear()
    with pytest.raises(ApiError) as error:
        client.request("POST", "/a", body=b"x" * 2_000_000)
    [(line, headers)] = gateway.heads
    assert (error.value.status, line, headers["Expect"]) == (307, b"POST /prefix/a HTTP/1.1\r\n", None)


def test_a_long_error_page_refuses_a_watch(client, gateway):
    gateway.answer = b"HTTP/1.1 503 Busy\r\nRetry-After: 7\r\n\r\n" + b"<p>busy</p>\n" * 100_000
    with pytest.raises(ApiError, match="answered 503: <p>busy") as error:
        client.watch(CONFIG_MAPS, None, "", "", 60)
    assert error.value.retry_after == 7
    assert gateway.heads[-1][0].startswith(b"GET /prefix/api/v1/configmaps?watch=true")


@pytest.mark.parametrize(("rest", "cause"), [(b'{"ty', "middle of an event"), (b"<html>\n", "not an event")])
def test_a_watch_gives_its_whole_events_before_it_fails(client, gateway, rest, cause):
    gateway.answer = OK + b"\r\n" + b'{"type":"ADDED"}\n' * 5000 + rest
    events = []
    with client.watch(CONFIG_MAPS, None, "", "", 60) as watch, pytest.raises(ApiError, match=cause):
        for batch in watch:
            events += batch
    assert len(events) == 5000
