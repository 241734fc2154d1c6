"""Carries what people decided, pushed or asked for into Redis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from operator_app.store.connection import Store

# Runs renew their leases every second, so by then every run from before a loss of state has shown itself.
HOLD = 4.0


class InForce(NamedTuple):
    epoch: str
    database: str
    version: int | None
    restored: bool


@dataclass(frozen=True)
class Decisions:
    off: Sequence[tuple[str, str]]  # controller, source name
    paused: Sequence[tuple[str, str]]  # controller, key
    limits: Mapping[str, Mapping[str, float]]
    first_start: bool


def in_force(store: Store) -> InForce:
    with store.commands() as client:
        fields = client.hmget(f"{store.root}meta", "epoch", "database", "version", "opens_at")
    epoch, database, version, opens_at = ((field or b"").decode() for field in fields)
    return InForce(epoch, database, int(version) if version else None, bool(opens_at))


def put_in_force(
    store: Store,
    seen: InForce,
    version: int,
    values: Sequence[tuple[str, str, str | None]],
    decisions: Decisions | None = None,
) -> bool:
    """Move Redis from `seen` to `version`. Values are a source id, an encoded key and an encoded value."""
    arguments: dict[str, Any] = {
        "epoch": seen.epoch,
        "database": seen.database,
        "from": "" if seen.version is None else str(seen.version),
        "to": str(version),
        "values": [(source, key, value or False) for source, key, value in values],
    }
    if decisions:
        arguments |= {
            "off": {"\0".join(pair): "1" for pair in decisions.off},
            "paused": {"\0".join(pair): "1" for pair in decisions.paused},
            "limits": {name: orjson.dumps(limit).decode() for name, limit in decisions.limits.items()},
            "hold": 0 if decisions.first_start else HOLD * 1000,
        }
    return bool(store.run("decide", arguments))


def discard_state(store: Store, epoch: str) -> None:
    store.run("verify", {"distrust": epoch})


def request_run(store: Store, controller: str, key: str, who: str) -> bool:
    return bool(store.run("request", {"reconcile": {"controller": controller, "key": key, "writer": who}}))


def request_relist(store: Store, source: str) -> bool:
    return bool(store.run("request", {"relist": source}))


def request_refresh(store: Store, source: str) -> bool:
    return bool(store.run("request", {"refresh": source}))
