"""An HTTP/1.1 response, parsed as its bytes arrive.

`http.client` spends more on parsing headers than we spend on a whole request, and it cannot hand over
what has arrived of a stream without waiting for more.
"""

import re

_LONGEST_HEAD = 1 << 18
_status_line = re.compile(rb"HTTP/1\.[01] (\d{3})").match
_chunk_line = re.compile(rb"(?:\r\n)?([0-9a-fA-F]{1,15})[^\r\n]*\r\n").match


class Response:
    """Every fault in the bytes is raised as a `ConnectionError`: the connection is then of no more use."""

    __slots__ = ("_chunked", "_head", "_left", "_parts", "_rest", "complete", "reusable", "status")

    def __init__(self) -> None:
        self.status = 0  # Until the head is whole.
        self.complete = False
        self.reusable = False  # Whether another request may follow on the connection, once complete.
        self._head = b""
        self._rest = b""  # The start of a head or of a chunk's size line.
        self._parts: list[bytes] = []
        self._chunked = False
        self._left = 0  # Of the body or the current chunk; negative where only a close ends the body.

    def header(self, name: bytes) -> bytes:
        """The value in lower case, or empty."""
        start = self._head.find(b"\r\n" + name + b":")
        if start < 0:
            return b""
        start += len(name) + 3
        return self._head[start : self._head.index(b"\r\n", start)].strip()

    def take(self) -> bytes:
        """The part of the body that came since the last call."""
        body, self._parts = b"".join(self._parts), []
        return body

    def feed(self, data: bytes) -> None:
        """Take in what the socket gave. Empty means that it was closed."""
        if not data:
            if self._left >= 0:
                raise ConnectionError("the connection was closed before the answer was complete")
            self.complete = True
            return
        if self._rest:
            data, self._rest = self._rest + data, b""
        while not self.status:
            end = data.find(b"\r\n\r\n")
            if end < 0:
                if len(data) > _LONGEST_HEAD or not b"HTTP/".startswith(data[:5]):
                    raise ConnectionError("the answer is not HTTP")
                self._rest = data
                return
            self._read_head(data[: end + 2])
            data = data[end + 4 :]
        if self._chunked:
            self._read_chunks(data)
        elif self._left < 0:
            self._parts.append(data)
        else:
            self._parts.append(data[: self._left])
            self.reusable &= len(data) <= self._left
            self._left = max(self._left - len(data), 0)
            self.complete = not self._left

    def _read_head(self, head: bytes) -> None:
        if not (line := _status_line(head)):
            raise ConnectionError("the answer is not HTTP")
        status = int(line[1])
        if status < 200:  # An interim answer; the real one follows.
            return
        self.status, self._head = status, head.lower()
        self.reusable = head.startswith(b"HTTP/1.1") and b"close" not in self.header(b"connection")
        if status in (204, 304):
            return
        if self.header(b"transfer-encoding").endswith(b"chunked"):
            self._chunked = True
        elif length := self.header(b"content-length"):
            if not length.isdigit() or len(length) > 18:
                raise ConnectionError("the answer has a malformed Content-Length")
            self._left = int(length)
        else:
            self._left, self.reusable = -1, False

    def _read_chunks(self, data: bytes) -> None:
        at = 0
        while at < len(data):
            if self._left:
                part = data[at : at + self._left]
                self._parts.append(part)
                self._left -= len(part)
                at += len(part)
            elif not (line := _chunk_line(data, at)):
                if data.find(b"\n", at + 2) >= 0 or len(data) - at > _LONGEST_HEAD:
                    raise ConnectionError("the answer has a malformed chunk")
                break
            elif size := int(line[1], 16):
                self._left, at = size, line.end()
            else:
                end = data.find(b"\r\n\r\n", line.end() - 2)  # Trailers may come first.
                if end >= 0:
                    self.complete = True
                    self.reusable &= end + 4 == len(data)
                break
        self._rest = data[at:]
