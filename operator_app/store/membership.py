"""A process's heartbeat, which keeps it a member and offers its controller specs."""

import os
import secrets
import socket
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import orjson

from operator_app.store import schema
from operator_app.store.connection import Store
from operator_app.store.errors import StoreError
from operator_app.store.namespaces import Search
from operator_app.store.specs import Build, SourceRef

Role: TypeAlias = Literal["informer", "worker"]
# How an informer's last requests to the API server went. Between the other two, it keeps its sources and takes none.
Contact: TypeAlias = Literal["good", "unsteady", "lost"]

LEASES: dict[Role, float] = {"informer": 5.0, "worker": 8.0}
# How long a new process waits to learn which database it has, before it tries to join without knowing.
DATABASE_TIMEOUT = 2.0
# By the standings of lua/lib/members.lua. The probes need no login, so these name no object and no error.
_WITHHELD = {
    "arriving": "has not started yet",
    "rolling": "is under way",
    "halted": "is halted; promote it, or roll back",
    "aborted": "was aborted; roll back",
    "superseded": "was superseded by another revision",
}


class Refused(StoreError):
    """The state under this prefix belongs to another operator."""


@dataclass(frozen=True)
class Process:
    """What a process says of itself with each heartbeat. Stored as JSON, without the fields that are None."""

    role: Role
    build: str
    revision: str
    started: float  # Seconds since 1970, on its own clock.
    problem: str
    cluster: dict[str, str] | None = None
    database: str | None = None
    slots: int | None = None  # How many tasks a worker can have under way.
    api_qps: float | None = None  # Its OPERATOR_API_QPS.
    contact: Contact | None = None  # An informer's.


@dataclass(frozen=True)
class Assignment:
    """A source that this informer holds, and what the controllers together need of it."""

    ref: SourceRef
    token: str
    namespaces: tuple[str, ...] | None  # None for the whole cluster.
    undecided: bool  # The switches are not back from SQL yet.
    enabled: bool  # Some controller has it on.
    wanted: bool  # It is on and, if it is on demand, in use.
    primary: bool  # Its objects are some controller's primaries.
    owners: frozenset[str]  # The controllers that have children in it.
    relist: str | None  # Changes when someone asks for a relist.
    searches: frozenset[Search]  # For primaries that have our finalizer, in namespaces that have left.


@dataclass(frozen=True)
class InformerBeat:
    assignments: dict[str, Assignment]  # By source id.
    failing: str  # Why one of those closes a gate, or "".
    abandoned_format: bool  # Another format has left state behind that can be deleted.
    has_peer: bool  # Another informer is alive.


@dataclass(frozen=True)
class WorkerBeat:
    due_in: float | None  # Seconds until there is work.
    has_informer: bool
    waiting_for_format: int | None  # Another format is at work, so nothing can be claimed.


def new_token() -> str:
    return secrets.token_hex(6)


class Member:
    def __init__(self, store: Store, role: Role, build: Build, api_qps: float | None = None) -> None:
        self.id = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
        # Each is None until the process has reached it.
        self.cluster: dict[str, str] | None = None
        self.database: str | None = None
        # Why this revision must not replace the old processes yet, or "" (G13).
        is_staged = any(spec.rollout for spec in build.specs.values())
        self.withheld = "It does not know yet whether its revision has a rollout to wait for." if is_staged else ""
        self._store = store
        self._role = role
        self._build = build
        self._api_qps = api_qps
        self._started = time.time()
        self._last: dict[str, Any] = {}
        self._namespaces: dict[str, tuple[str, list[str]]] = {}  # By lane, with their version.

    def beat_as_informer(self, polls: Iterable[str], problem: str = "", contact: Contact = "good") -> InformerBeat:
        """`polls` has the ids of the polled sources and of the rows whose code this process has."""
        reply = self._beat(
            self._describe(problem, contact=contact),
            lease_token=new_token(),
            polls=list(polls),
            namespace_versions={lane: version for lane, (version, _) in self._namespaces.items()},
        )
        self._namespaces |= reply.get("namespaces", {})
        assignments = {source: self._assignment(fields) for source, fields in reply.get("assignments", {}).items()}
        return InformerBeat(
            assignments, reply.get("failing", ""), reply["abandoned_format"], reply.get("has_peer", False)
        )

    def beat_as_worker(self, slots: int, problem: str = "") -> WorkerBeat:
        reply = self._beat(self._describe(problem, slots))
        due_in = reply["due"] / 1000 if reply["due"] >= 0 else None
        return WorkerBeat(due_in, reply["has_informer"], reply.get("waiting_for"))

    def leave(self) -> None:
        self._store.run("leave", {"id": self.id})

    def _describe(self, problem: str, slots: int | None = None, contact: Contact | None = None) -> Process:
        build = self._build
        return Process(
            self._role,
            build.id,
            build.revision,
            self._started,
            problem,
            self.cluster,
            self.database,
            slots,
            self._api_qps,
            contact,
        )

    def _beat(self, process: Process, **arguments: Any) -> dict[str, Any]:
        store, script = self._store, f"{self._role}_beat"
        arguments |= {
            "id": self.id,
            "role": process.role,
            "build": process.build,
            "cluster": process.cluster,
            "database": process.database,
            "process": orjson.dumps({name: one for name, one in vars(process).items() if one is not None}).decode(),
            "lease": LEASES[self._role] * 1000,
            "new_epoch": secrets.token_hex(4),
            "counters": store.counters.take(),
            **{name: self._last.get(name) for name in ("epoch", "began", "beats", "rank")},
        }
        reply = orjson.loads(store.run_with_server(script, arguments))
        if reply.get("unknown"):
            arguments |= {"offers": {name: spec.encode() for name, spec in self._build.specs.items()}, "epoch": None}
            reply = orjson.loads(store.run_with_server(script, arguments))
        if reply.get("evicts"):
            store.check()
            raise StoreError(f"Redis at {store.address} had an eviction policy just now; keep it at noeviction.")
        if missing := reply.get("unproven"):
            raise StoreError(
                f"This revision is new to the keys {store.space.root}* and cannot show that they are its own "
                f"until it reaches its {missing}; restore that, or give each operator its own OPERATOR_PREFIX."
            )
        if other := reply.get("refused"):
            raise Refused(
                f"The keys {store.space.root}* in Redis at {store.address} belong to an operator with "
                f"another {other}; give each operator its own OPERATOR_PREFIX."
            )
        self._last = reply
        store.last_epoch = reply["epoch"]
        self._note_withheld(reply)
        return reply

    def _assignment(self, fields: dict[str, Any]) -> Assignment:
        namespaces = {name for lane in fields["lanes"] for name in self._namespaces[lane][1]}
        return Assignment(
            ref=SourceRef.decode(fields["ref"]),
            token=fields["token"],
            namespaces=None if fields["cluster_wide"] else tuple(sorted(namespaces)),
            undecided=fields["undecided"],
            enabled=fields.get("enabled", False),
            wanted=fields["wanted"],
            primary=fields["primary"],
            owners=frozenset(fields["owners"]),
            relist=fields.get("relist"),
            searches=frozenset(Search(*one) for one in fields["searches"]),
        )

    def _note_withheld(self, reply: dict[str, Any]) -> None:
        # Nothing runs until the other format's processes have stopped, so no rollout can wait for that.
        if reply.get("waiting_for") or reply.get("withheld") == "":
            self.withheld = ""
        elif "withheld" in reply:
            controller, standing = reply["withheld"].split("\0")
            self.withheld = f"The rollout of revision {self._build.revision} to {controller} {_WITHHELD[standing]}."


def wait_for_work(store: Store, build: str, seconds: float) -> bool:
    """Block until a script notifies this build that it has work. Each notification wakes one waiter."""
    with store.commands() as client:
        return client.blpop([schema.NOTIFY(store.space, build)], max(seconds, 0.005)) is not None
