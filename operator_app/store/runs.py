"""A run's dealings with Redis, from its claim to its finish."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from operator_app.store import counters
from operator_app.store.connection import Store
from operator_app.store.entries import Entry
from operator_app.store.membership import new_token

LEASE = 8.0


class Idle(NamedTuple):
    due: float | None  # In how many seconds the next timer falls due.
    dismissed: bool = False  # The worker is no longer a member, and has to stop claiming.


class Reading(NamedTuple):
    status: str  # ok, off or parked
    entries: list[Entry]
    resource: bytes = b""
    subscription: str = ""


@dataclass
class Claim:
    token: str
    controller: str
    key: str
    epoch: str
    now: int
    attempt: int
    queued_for: int
    fresh_after: int
    sources: list[dict[str, Any]]  # What `describe_run` in lua/lib/claim.lua says of each.
    primary: Entry | None  # None when it left the selector with our finalizer on.
    children: list[tuple[int, Entry]]  # Each with the index of its source.
    causes: Any = ()
    memo: str = ""
    unsure: str = ""
    hot_for: int = 0


class Claimant:
    """Asks for runs on behalf of one worker."""

    def __init__(self, store: Store, worker: str, build: str) -> None:
        self.store = store
        self._request = {"worker": worker, "build": build, "lease": LEASE * 1000}

    def claim(self, script: str = "claim", arguments: dict[str, Any] | None = None, *raw: bytes) -> Claim | Idle:
        token = new_token()
        kind, *parts = self.store.run(script, {**(arguments or {}), "claim": {**self._request, "token": token}}, *raw)
        if kind != b"run":
            return Idle(parts[0] / 1000 if parts and parts[0] >= 0 else None, dismissed=kind == b"stop")
        facts = orjson.loads(parts[0])
        children = [
            (parts[at], Entry(parts[at + 1].decode(), parts[at + 2], parts[at + 3])) for at in range(3, len(parts), 4)
        ]
        primary = Entry(facts["key"], parts[1], parts[2]) if parts[1] else None
        return Claim(token=token, primary=primary, children=children, **facts)


class Session:
    """The calls of one run. What it learns from the API server rides along with the next of them."""

    def __init__(self, store: Store, claim: Claim) -> None:
        self.store = store
        self.claim = claim
        self._identity = {"controller": claim.controller, "key": claim.key, "token": claim.token}
        self._results: list[dict[str, Any]] = []
        self._raw: list[bytes] = []

    def note(self, entry: Entry | None, **result: Any) -> None:
        """Record an object as it now is, or as gone. See lua/lib/writes.lua for the fields."""
        self._results.append({name: value for name, value in result.items() if value is not None})
        self._raw += (entry.raw_head, entry.body) if entry else (b"", b"")

    def renew(self) -> bool:
        arguments = {**self._identity, "epoch": self.claim.epoch, "lease": LEASE * 1000}
        return bool(self.store.run("renew", arguments))

    def permit(self, **arguments: Any) -> float | str:
        """The seconds to wait before an API request, or the word for why not to send it."""
        answer = self._run("permit", lease=LEASE * 1000, **arguments)
        return answer.decode() if isinstance(answer, bytes) else answer / 1000

    def read(self, source: str, **question: Any) -> Reading:
        entries: list[Entry] = []
        cursor: dict[str, Any] = {}
        while True:
            status, *parts = self._run("read", source=source, **question, **cursor)
            if status != b"ok":
                return Reading(status.decode(), [])
            entries += _entries(parts[3:])
            if not parts[2]:
                return Reading("ok", entries, parts[1], parts[0].decode())
            cursor = orjson.loads(parts[2])

    def read_value(self, source: str, **question: Any) -> list[Any]:
        return self._run("read_value", source=source, fresh_after=self.claim.fresh_after, **question)

    def is_first_to_say(self, facts: Iterable[str]) -> bool:
        """For a warning that should come once, not once from each worker."""
        with self.store.commands() as client:
            return bool(client.sadd(f"{self.store.root}e{self.claim.epoch}:said", *facts))

    def was_orphaning(self, uid: str) -> bool:
        """Whether that object was ever seen being deleted with --cascade=orphan."""
        with self.store.commands() as client:
            return bool(client.exists(f"{self.store.root}e{self.claim.epoch}:orphaned:{uid}"))

    def finish(self, claimant: Claimant | None, **arguments: Any) -> Claim | Idle:
        """End the run and, given a claimant, start its next one in the same call."""
        arguments |= {**self._identity, "results": self._results or None, "counters": counters.take()}
        if claimant:
            return claimant.claim("finish", arguments, *self._raw)
        self.store.run("finish", arguments, *self._raw)
        return Idle(None, dismissed=True)

    def _run(self, script: str, **arguments: Any) -> Any:
        answer = self.store.run(script, {**self._identity, "results": self._results or None, **arguments}, *self._raw)
        self._results, self._raw = [], []
        return answer


def _entries(flat: list[bytes]) -> Iterator[Entry]:
    for at in range(0, len(flat), 3):
        yield Entry(flat[at].decode(), flat[at + 1], flat[at + 2])
