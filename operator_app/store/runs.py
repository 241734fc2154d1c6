"""A run's calls to Redis, from its claim to its finish."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import orjson

from operator_app.core.errors import Parked, ReadFirst, Stopped, Superseded, SwitchedOff, WritesHeld
from operator_app.core.selectors import Selector
from operator_app.core.sources import External, Polled
from operator_app.store import fetches, schema, subscriptions
from operator_app.store.budget import Pace, Turn
from operator_app.store.claims import Claim, Guards, Outcome, SourceFacts, UnacknowledgedWrite
from operator_app.store.connection import Store
from operator_app.store.entries import Entry
from operator_app.store.holds import PruneChanges, PruneFacts
from operator_app.store.membership import new_token
from operator_app.store.namespaces import Namespaces
from operator_app.store.records import HistoryEntry, decode_causes
from operator_app.store.results import Result, decode_stamps
from operator_app.store.sources import ResourceFields, decode_resource
from operator_app.store.specs import SourceRef

LEASE = 8.0
LIST_PAGE = 500  # As in lua/read.lua.
NO_GUARDS = Guards()
NO_CHANGES = PruneChanges()


@dataclass(frozen=True)
class Idle:
    """There is nothing to claim."""

    due_in: float | None  # Seconds until the next timer falls due.
    must_stop: bool = False  # The worker is no longer a member, or has not asked for more.


@dataclass(frozen=True)
class ValueRead:
    """At most one field is set. With none, a fetch that will answer is under way: ask again."""

    values: dict[str, str] | None = None  # JSON by key.
    error: str | None = None  # Why the key's last fetch failed.
    fetch: fetches.Fetch | None = None  # The run has to make this fetch, then ask again.


class Claimant:
    """Asks for runs on behalf of one worker."""

    def __init__(self, store: Store, worker: str, build: str) -> None:
        self._store = store
        self._request = {"worker": worker, "build": build, "lease": LEASE * 1000}

    def claim(self) -> Claim | Idle:
        return self.claim_after("claim", {})

    def claim_after(self, script: str, arguments: dict[str, Any], *raw: bytes) -> Claim | Idle:
        """Run a script that ends by claiming."""
        token = new_token()
        answer, *parts = self._store.run(script, {**arguments, "claim": {**self._request, "token": token}}, *raw)
        if answer == b"run":
            return _claim(token, parts)
        return Idle(parts[0] / 1000 if parts and parts[0] >= 0 else None, must_stop=answer == b"stop")


class Session:
    """The calls of one run. What it learns from the API server is sent along with the next of them.

    A read subscribes to what it reads. It raises `SwitchedOff` for a source that is off, and `Parked` for one that is
    not synced.
    """

    def __init__(self, store: Store, claim: Claim) -> None:
        self.store = store
        self.claim = claim
        # Stored with each permit and at the finish, so that the next run can check on them (G6).
        self.unacknowledged = list(claim.unacknowledged)
        self._identity = {"controller": claim.controller, "key": claim.key, "token": claim.token}
        self._subscriptions: set[str] = set()
        self._results: list[dict[str, Any]] = []
        self._raw: list[bytes] = []

    def renew(self) -> bool:
        return bool(self.store.run("renew", {**self._identity, "epoch": self.claim.epoch, "lease": LEASE * 1000}))

    def permit(
        self,
        pace: Pace,
        source: SourceRef | None = None,
        key: str = "",
        guards: Guards = NO_GUARDS,
        announce: bool = False,
        *,
        has_turn: bool = False,
    ) -> Turn:
        """Comes before an API request. `announce` names this run as the writer of the object's change."""
        answer, *parts = self._run(
            "permit",
            lease=LEASE * 1000,
            unacknowledged=self._encode_unacknowledged(),
            source=source and source.id,
            object=key,
            announce=announce or None,
            has_turn=has_turn or None,
            **pace.take(),
            **{name: value for name, value in zip(Guards._fields, guards, strict=True) if value},
        )
        if answer == b"wait":
            return Turn(parts[0] / 1000, bool(parts[1]))
        _check_namespace(answer, parts)
        if answer == b"gone":
            raise Superseded("The primary is gone.")
        if answer == b"held":
            assert source
            raise WritesHeld(source.name, key)
        if answer == b"stopped":
            raise Stopped(f"its deletes were stopped, because {parts[0].decode()}")
        raise SwitchedOff if answer == b"off" else ReadFirst

    def admit_prune(self, limit: int, per: float) -> bool:
        """Count this primary among those that prune unprompted, unless `limit` others have in `per` seconds."""
        return bool(self._run("admit_prune", limit=limit, per=per * 1000))

    def namespaces(self, namespace: str) -> Namespaces:
        """As far as they concern that one, or with "" in full."""
        answer, *parts = self._run("read_namespaces", namespace=namespace)
        if answer == b"parked":
            raise Parked("it needs the controller's Namespaces, which are not listed yet")
        self._subscriptions.add(parts[0].decode())
        return Namespaces.decode(orjson.loads(parts[1]))

    def served(self, source: SourceRef) -> ResourceFields | None:
        return decode_resource(self._read(source, serves=True)[0])

    def get(self, source: SourceRef, key: str) -> Entry | None:
        return next(iter(self._read(source, object=key)[1]), None)

    def select(self, source: SourceRef, namespace: str, selector: Selector) -> list[Entry]:
        text, recent = subscriptions.encode_selector(selector), self.store.recent_lists
        entries = self._read(source, recent.get((source.id, namespace, text)), namespace=namespace, selector=text)[1]
        recent.put((source.id, namespace, text), entries)
        return entries

    def children(self, source: SourceRef) -> list[Entry]:
        return self._read(source, children=True)[1]

    def read_values(self, source: SourceRef, external: External, key: str | None) -> ValueRead:
        """One value of an external source, or with no key all of them."""
        known = self.store.recent_results.get(source.id, Result())
        ask = partial(
            self._run_read,
            "read_value",
            source,
            type=source.type,
            entry=None if key is None else json.dumps(key),
            known=known.digest if key is None else None,
            every=external.every * 1000 if isinstance(external, Polled) else None,
            fresh_after=self.claim.fresh_after,
            fetch_lease=fetches.LEASE * 1000,
        )
        status, *parts = ask()
        if status == b"wait":
            return ValueRead()
        if status == b"fetch":
            assert isinstance(external, Polled)
            fetched = key if source.type == "each" else None
            return ValueRead(fetch=fetches.Fetch(self.store, external, source.id, fetched, parts[0], self.claim.token))
        self._subscriptions.add(parts[0].decode())
        if status == b"failed":
            return ValueRead(error=parts[1].decode())
        if status == b"same":
            return ValueRead(known.values())
        if status == b"shards":
            return ValueRead(fetches.read_result(self.store, self.claim.epoch, source.id, decode_stamps(parts[1])))
        _, flat, cursor = parts
        while cursor != b"0":
            _, _, page, cursor = ask(cursor=cursor.decode())
            flat += page
        return ValueRead({json.loads(name): text.decode() for name, text in zip(flat[::2], flat[1::2], strict=True)})

    def unsubscribe(self, source: SourceRef, keys: Iterable[str]) -> None:
        self._subscriptions.difference_update(subscriptions.to_object(source, key) for key in keys)

    def note_present(self, source: SourceRef, entry: Entry, *, base: str | None, outside: bool) -> None:
        """See lua/lib/writes.lua for `base` and `outside`."""
        self._note(source, entry.key, base, outside=outside)
        self._raw += (entry.raw_head, entry.body)

    def note_absent(self, source: SourceRef, last_seen: Entry, *, base: str | None) -> None:
        head = last_seen.head
        self._note(source, last_seen.key, base, uid=head.uid, version=head.version)
        self._raw += (b"", b"")

    def is_first_to_warn(self, subjects: Iterable[str]) -> bool:
        with self.store.commands() as client:
            return bool(client.sadd(schema.WARNED(self.store.space.at(self.claim.epoch)), *subjects))

    def was_orphaning(self, uid: str) -> bool:
        with self.store.commands() as client:
            return bool(client.exists(schema.ORPHANED(self.store.space.at(self.claim.epoch), uid)))

    def finish(
        self,
        outcome: Outcome,
        history: HistoryEntry,
        *,
        memo: Sequence[str] = (),
        dropped: Sequence[str] | None = None,
        prunes: PruneChanges = NO_CHANGES,
        read_everything: bool = False,
        claimant: Claimant | None = None,
    ) -> Claim | Idle:
        """End the run and, given a claimant, start its next one in the same call.

        `read_everything`: the function ran to its end, so older subscriptions that it did not repeat can go.
        """
        ended = {name: value for name, value in vars(outcome).items() if value}
        if outcome.after:
            ended["after"] = outcome.after * 1000 + 1
        arguments = self._arguments(
            outcome=ended,
            history=history.encode(),
            memo=" ".join(memo) or None,
            dropped=None if dropped is None else " ".join(dropped),
            prunes={name: text for name, text in prunes._asdict().items() if text is not None} or None,
            reads=[*self._subscriptions] if read_everything else None,
            unacknowledged=self._encode_unacknowledged(),
            counters=self.store.counters.take(),
        )
        if claimant:
            return claimant.claim_after("finish", arguments, *self._raw)
        self.store.run("finish", arguments, *self._raw)
        return Idle(None, must_stop=True)

    def _encode_unacknowledged(self) -> str | None:
        return orjson.dumps([[*write] for write in self.unacknowledged]).decode() if self.unacknowledged else None

    def _note(self, source: SourceRef, key: str, base: str | None, **result: Any) -> None:
        self._results.append({"source": source.id, "key": key, **result, **({} if base is None else {"base": base})})

    def _read(self, source: SourceRef, earlier: Sequence[Entry] = (), **question: Any) -> tuple[bytes, list[Entry]]:
        """The source's resource, and the entries of all pages. `earlier` is an earlier answer to the same question."""
        entries: list[Entry] = []
        page: dict[str, Any] = {}
        while True:
            known = earlier[len(entries) : len(entries) + LIST_PAGE]
            _, subscription, resource, cursor, *found = self._run_read(
                "read", source, **question, **page, known=[entry.head.content for entry in known] or None
            )
            entries += (known[one] if isinstance(one, int) else Entry(one[0].decode(), *one[1:]) for one in found)
            if not cursor:
                break
            page = orjson.loads(cursor)
        if subscription:
            self._subscriptions.add(subscription.decode())
        return resource, entries

    def _run_read(self, script: str, source: SourceRef, **question: Any) -> list[Any]:
        reply = self._run(script, source=source.id, **question)
        _check_namespace(reply[0], reply[1:2])
        if reply[0] == b"off":
            raise SwitchedOff
        if reply[0] == b"parked":
            raise Parked(f"it needs {source.name}, which is not synced")
        return reply

    def _run(self, script: str, **arguments: Any) -> Any:
        answer = self.store.run(script, self._arguments(**arguments), *self._raw)
        self._results, self._raw = [], []
        return answer

    def _arguments(self, **arguments: Any) -> dict[str, Any]:
        return {**self._identity, "results": self._results or None, **arguments}


def _check_namespace(answer: bytes, parts: Sequence[bytes]) -> None:
    if answer == b"left":
        raise Superseded("Its namespace is no longer watched.")
    if answer == b"outside":
        raise Stopped(f"the namespace {parts[0].decode()} is no longer watched")


def _claim(token: str, parts: list[Any]) -> Claim:
    """From the reply that `describe_run` in lua/lib/claims.lua makes."""
    text, head, body, *flat = parts
    fields = orjson.loads(text)
    children = defaultdict(list)
    for at in range(0, len(flat), 4):
        children[flat[at]].append(Entry(flat[at + 1].decode(), flat[at + 2], flat[at + 3]))
    sources = (
        SourceFacts(
            off=facts["off"],
            resource=decode_resource(facts.get("resource")),
            dropped=tuple(facts.get("dropped", "").split()),
            schema=facts.get("schema", ""),
            crd=facts.get("crd", ""),
            complete=facts.get("complete", False),
            children=tuple(children[index]),
            many=facts.get("many", False),
            writes_held=facts.get("writes_held", False),
        )
        for index, facts in enumerate(fields["sources"])
    )
    return Claim(
        token=token,
        controller=fields["controller"],
        key=fields["key"],
        epoch=fields["epoch"],
        now=fields["now"],
        attempt=fields["attempt"],
        queued_for=fields["queued_for"] / 1000,
        fighting_for=fields.get("fighting_for", 0) / 1000,
        fresh_after=fields["fresh_after"],
        primary=Entry(fields["key"], head, body) if head else None,
        sources=tuple(sources),
        causes=decode_causes(fields.get("causes")),
        memo=tuple(fields.get("memo", "").split()),
        unacknowledged=tuple(map(UnacknowledgedWrite._make, orjson.loads(fields.get("unacknowledged", "[]")))),
        prunes=PruneFacts.decode(fields["prunes"]),
        namespace_left=fields.get("namespace_left", False),
        has_namespaces_off=fields.get("has_namespaces_off", False),
        absent_peers=frozenset(fields.get("absent_peers", ())),
        clock_ahead=fields.get("clock_ahead", 0),
    )
