"""Carries what people decided, pushed or asked for into Redis."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from operator_app.core.controller import LeakyBucket
from operator_app.core.sources import Inbound
from operator_app.store import schema
from operator_app.store.connection import Store
from operator_app.store.specs import ControllerSpec, source_id

# How long a new epoch runs nothing. Runs renew their leases every second, so by then each older one has shown itself.
START_DELAY = 4.0


@dataclass(frozen=True)
class InForce:
    """How far Redis has got with SQL's decisions."""

    epoch: str
    database: str
    version: int | None
    restored: bool
    shared: bool  # A release with another format has had state here within the last minute.


class InboundChange(NamedTuple):
    source: str  # Its name.
    key: str
    value: str  # JSON, or "" to remove the key.


@dataclass(frozen=True)
class Decisions:
    off: Sequence[tuple[str, str]]  # Controller and source name.
    paused: Sequence[tuple[str, str]]  # Controller and key.
    limits: Mapping[str, LeakyBucket]
    first_start: bool  # No earlier epoch can have left a run under way.
    rollouts: Mapping[str, str] = field(default_factory=dict)  # Each controller's `Progress`, as JSON.
    write_holds: Sequence[tuple[str, str]] = ()  # Controller and source name.
    namespaces: Sequence[tuple[str, str, bool]] = ()  # Controller, namespace, and whether it is on.
    remembered: Sequence[tuple[str, str, int]] = ()  # Controller, namespace and `Level`. Only a new epoch needs them.


def in_force(store: Store) -> InForce:
    with store.commands() as client:
        fields = client.hmget(schema.META(store.space), "epoch", "database", "version", "opens_at", "shared_at")
    epoch, database, version, opens_at, shared_at = ((field or b"").decode() for field in fields)
    return InForce(epoch, database, int(version) if version else None, bool(opens_at), bool(shared_at))


def put_in_force(
    store: Store, seen: InForce, version: int, values: Sequence[InboundChange], decisions: Decisions | None = None
) -> bool:
    """Move Redis from `seen` to `version`. Returns False when another process has moved it first."""
    arguments: dict[str, Any] = {
        "epoch": seen.epoch,
        "database": seen.database,
        "from": "" if seen.version is None else str(seen.version),
        "to": str(version),
        "values": [(source_id(Inbound(source)), json.dumps(key), value or False) for source, key, value in values],
    }
    if decisions:
        arguments |= {
            "off": decisions.off,
            "write_holds": decisions.write_holds,
            "paused": decisions.paused,
            "namespaces": decisions.namespaces,
            "remembered": decisions.remembered,
            "limits": {name: orjson.dumps(limit).decode() for name, limit in decisions.limits.items()},
            "rollouts": decisions.rollouts,
            "delay": 0 if decisions.first_start else START_DELAY * 1000,
        }
    return bool(store.run("decide", arguments))


def inbound_keys(store: Store, seen: InForce) -> set[tuple[str, str]]:
    """The source's name and the key of each inbound value in Redis."""
    space = store.space.at(seen.epoch)
    with store.commands() as client:
        specs = map(ControllerSpec.decode, client.hvals(schema.SPECS(space)))
        inbound = {ref.id: ref.name for spec in specs for ref in spec.sources if ref.type == "inbound"}
        return {
            (name, json.loads(key))
            for source, name in inbound.items()
            for key, _ in client.hscan_iter(schema.VALUES(space, source), count=1000)
        }


def discard_state(store: Store, epoch: str) -> None:
    store.run("verify", {"distrust": epoch})


def request_run(store: Store, controller: str, key: str, who: str) -> bool:
    return bool(store.run("request", {"reconcile": {"controller": controller, "key": key, "writer": who}}))


def request_retries(store: Store, controller: str, who: str) -> None:
    """Of every primary that is retrying or stalled."""
    store.run("request", {"retry": {"controller": controller, "writer": who}})


def request_relist(store: Store, source: str) -> bool:
    return bool(store.run("request", {"relist": source}))


def request_refresh(store: Store, source: str) -> bool:
    return bool(store.run("request", {"refresh": source}))


def request_forgetting(store: Store, controller: str, namespace: str) -> bool:
    """Give up releasing a namespace that has left. Returns False if it is not one of those."""
    return bool(store.run("request", {"forget": {"controller": controller, "namespace": namespace}}))
