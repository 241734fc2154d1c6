"""A process's place among the others: its heartbeat, and the plans that it offers."""

import os
import secrets
import socket
import time
from collections.abc import Mapping
from typing import Any

import orjson

from operator_app.store import counters
from operator_app.store.connection import Store
from operator_app.store.errors import StoreError
from operator_app.store.specs import Plan

LEASES = {"informer": 5.0, "worker": 8.0}
# How long a new process waits to learn whose database it has, before it tries to join without.
DATABASE_PATIENCE = 2.0


class Refused(StoreError):
    """The state under this prefix belongs to another operator."""


def new_token() -> str:
    return secrets.token_hex(6)


class Member:
    def __init__(self, store: Store, role: str, plans: Mapping[str, Plan], build: str, revision: str) -> None:
        self.id = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
        self.role = role
        self.build = build
        self.cluster: dict[str, str] | None = None
        self.database: str | None = None
        self._store = store
        self._offers = {name: plan.encode() for name, plan in plans.items()}
        self._about = {"role": role, "build": build, "revision": revision, "started": time.time()}
        self._last: dict[str, Any] = {}

    def beat(self, facts: Mapping[str, Any], **arguments: Any) -> dict[str, Any]:
        """Stay a member for another lease. `facts` are shown to people."""
        owner = {name: known for name, known in (("cluster", self.cluster), ("database", self.database)) if known}
        arguments |= {
            "id": self.id,
            "role": self.role,
            "build": self.build,
            "process": orjson.dumps({**self._about, **facts, **owner}).decode(),
            "lease": LEASES[self.role] * 1000,
            "new_epoch": secrets.token_hex(4),
            "counters": counters.take(),
            **owner,
            **{name: self._last.get(name) for name in ("epoch", "began", "beats", "rank")},
        }
        script = f"{self.role}_beat"
        reply = orjson.loads(self._store.run(script, arguments))
        if reply.get("unknown"):
            arguments |= {"offers": self._offers, "epoch": None}
            reply = orjson.loads(self._store.run(script, arguments))
        if reply.get("evicts"):
            self._store.check()
            raise StoreError(f"Redis at {self._store.address} had an eviction policy just now; keep it at noeviction.")
        if missing := reply.get("unproven"):
            raise StoreError(
                f"This revision is new to the keys {self._store.root}* and cannot show that they are its own "
                f"until it reaches its {missing}; restore that, or give each operator its own OPERATOR_PREFIX."
            )
        if other := reply.get("refused"):
            raise Refused(
                f"The keys {self._store.root}* in Redis at {self._store.address} belong to an operator with "
                f"another {other}; give each operator its own OPERATOR_PREFIX."
            )
        self._last = reply
        self._store.last_epoch = reply["epoch"]
        return reply

    def leave(self) -> None:
        self._store.run("leave", {"id": self.id})

    def wait_for_bell(self, seconds: float) -> bool:
        return wait_for_bell(self._store, self.build, seconds)


def wait_for_bell(store: Store, build: str, seconds: float) -> bool:
    """Block until work is queued for this build. Each ring wakes one waiter."""
    with store.commands() as client:
        return client.blpop([f"{store.root}bell:{build}"], max(seconds, 0.005)) is not None
