"""The calls that carry the namespaces that each controller has had from Redis to SQL."""

from collections.abc import Sequence
from typing import NamedTuple

import orjson

from operator_app.store.connection import Store


class Remembered(NamedTuple):
    controller: str
    namespace: str
    level: int | None  # None once it is released.
    stamp: str


def read_unsaved(store: Store, database: str, limit: int) -> tuple[str, list[Remembered]]:
    """The epoch, and some of what SQL does not have yet. There is none unless Redis belongs to that database."""
    epoch, rows = orjson.loads(store.run("unsaved_namespaces", {"database": database, "limit": limit}))
    return epoch, [Remembered(*row) for row in rows]


def mark_saved(store: Store, database: str, epoch: str, rows: Sequence[Remembered]) -> None:
    store.run("unsaved_namespaces", {"database": database, "epoch": epoch, "saved": [[*row] for row in rows]})
