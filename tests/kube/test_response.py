import pytest

from operator_app.kube.response import Response

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


@pytest.mark.parametrize(
    ("wire", "body", "reusable"),
    [
        (OK + b"content-LENGTH:  5\r\n\r\nhello", b"hello", True),
        (OK + b"Connection: Close\r\nContent-Length: 0\r\n\r\n", b"", False),
        (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n", b"", True),
        (CHUNKED + b"A;x=y\r\n0\r\n\r\n56789\r\n1\r\n!\r\n0\r\n\r\n", b"0\r\n\r\n56789!", True),
        (CHUNKED + b"0\r\nTrailer: x\r\n\r\n", b"", True),
    ],
)
def test_an_answer_reads_the_same_however_it_is_split(wire, body, reusable):
    for size in range(1, len(wire) + 1):
        response = Response()
        for start in range(0, len(wire), size):
            assert not response.complete
            response.feed(wire[start : start + size])
        assert (response.complete, response.take(), response.reusable) == (True, body, reusable)


def test_an_answer_without_a_length_ends_with_the_connection():
    response = Response()
    for data in (b"HTTP/1.0 200 OK\r\n\r\nhel", b"lo", b""):
        response.feed(data)
    assert (response.complete, response.take(), response.reusable) == (True, b"hello", False)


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
def test_a_broken_answer_never_passes_for_a_whole_one(wire):
    response = Response()
    with pytest.raises(ConnectionError):
        response.feed(wire)
        response.feed(b"")
