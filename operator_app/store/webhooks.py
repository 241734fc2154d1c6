"""What webhook servers report of themselves, and their reads of the caches.

Their counts are by a hook's path: `requests` (and the HTTP status), `denials`, `errors`, and the histogram `latency`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import orjson

from operator_app.core.hooks import Mode
from operator_app.core.selectors import Selector
from operator_app.store import schema
from operator_app.store.connection import Store
from operator_app.store.counters import Counts
from operator_app.store.entries import Entry
from operator_app.store.subscriptions import encode_selector

LEASE = 5.0


@dataclass(frozen=True)
class Replica:
    """Stored as JSON. The modes and the problems are by a webhook's name."""

    modes: dict[str, Mode]  # It has one for each webhook that it serves.
    problems: dict[str, str]
    is_ready: bool
    expires: float | None  # Its certificate, in seconds since 1970.
    in_flight: dict[str, int]  # By path.


@dataclass(frozen=True)
class Failure:
    at: float  # Seconds since 1970.
    request: str
    message: str
    traceback: str


@dataclass(frozen=True)
class Webhooks:
    replicas: Sequence[Replica] = ()
    counts: Counts = field(default_factory=Counts)
    failures: Mapping[str, list[Failure]] = field(default_factory=dict)  # The newest first.


def beat(
    store: Store, id: str, replica: Replica | None, counts: Mapping[str, int], failures: Iterable[tuple[str, Failure]]
) -> None:
    """With no `replica`, it leaves."""
    arguments = {
        "id": id,
        "lease": int(LEASE * 1000),
        "replica": replica and orjson.dumps(replica).decode(),
        "counters": counts,
        "failures": [(name, orjson.dumps(failure).decode()) for name, failure in failures],
    }
    store.run("webhook_beat", arguments)


def read_webhooks(store: Store, names: Sequence[str]) -> Webhooks:
    with store.commands() as client, client.pipeline(transaction=False) as pipeline:
        pipeline.time().hvals(schema.WEBHOOK_REPLICAS(store.space)).hgetall(schema.WEBHOOK_COUNTERS(store.space))
        for name in names:
            pipeline.lrange(schema.WEBHOOK_FAILURES(store.space, name), 0, -1)
        (now, _), entries, counts, *lists = pipeline.execute()
    return Webhooks(
        [Replica(**orjson.loads(one["says"])) for one in map(orjson.loads, entries) if one["ends"] > now * 1000],
        Counts({name.decode(): int(amount) for name, amount in counts.items()}),
        {name: [Failure(**orjson.loads(text)) for text in texts] for name, texts in zip(names, lists, strict=True)},
    )


def peek(store: Store, source: str, namespace: str, wanted: str | Selector) -> list[Entry] | None:
    """An object by its key, or a list. None means that the cache cannot tell."""
    question = {"object": wanted} if isinstance(wanted, str) else {"selector": encode_selector(wanted)}
    found = store.run("peek", {"source": source, "namespace": namespace, **question})
    return None if found is None else [Entry(key.decode(), head, body) for key, head, body in found]
