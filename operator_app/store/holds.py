"""What decides whether a primary's prunes are held (G11)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import orjson

from operator_app.core.rows import MAX_VANISHED, VANISHED_PER, RowHold

HoldCause: TypeAlias = Literal["release", "limit", "key", RowHold]


# Why a prune is held, other than for a release.
CAUSES: dict[str, str] = {
    "limit": "over the prune limit",
    "key": "its row's key or namespace has changed",
    "vanished": f"more than {MAX_VANISHED} rows have vanished within {VANISHED_PER / 60:g} minutes",
    "emptied": "a scan has found none of the known rows",
    "reused": "another row now has the key of the deleted one",
    "unrecorded": "the database has no record of its row",
}


class Hold(NamedTuple):
    """A prune that is held. Times are milliseconds on Redis's clock."""

    token: str  # What an approval names. Each revision gives it a new one, so that approvals lapse.
    source: str  # Its name. For the deletion of a row that has no children, this and the next three are the row's.
    kind: str
    child: str  # Its key.
    uid: str
    cause: HoldCause
    revision: str  # The one that first held it.
    last_revision: str
    since: int
    until: int | None  # None is until it is approved.

    def has_expired(self, now: float) -> bool:
        return self.until is not None and self.until <= now


class Passes(NamedTuple):
    """The sources in which a primary has made a complete prune pass since that revision took it over."""

    revision: str
    sources: list[str]

    def encode(self) -> str:
        return orjson.dumps(self._asdict()).decode()


def encode_holds(holds: Iterable[Hold]) -> str:
    listed = [hold._asdict() for hold in holds]
    return orjson.dumps(listed).decode() if listed else ""


def decode_holds(text: str | None) -> tuple[Hold, ...]:
    return tuple(Hold(**fields) for fields in orjson.loads(text)) if text else ()


@dataclass(frozen=True)
class PruneFacts:
    """How a primary's prunes stood at the claim. With the defaults, nothing is known, so every prune is held."""

    is_first_revision: bool = False  # The controller has had no release.
    passed: frozenset[str] = frozenset()  # Names of sources: see `Passes`.
    holds: tuple[Hold, ...] = ()
    approved: frozenset[str] = frozenset()  # Tokens.
    returned_on: str = ""  # As in the `Record`.

    @classmethod
    def decode(cls, fields: dict[str, Any]) -> Self:
        return cls(
            fields["is_first_revision"],
            frozenset(fields.get("passed", ())),
            decode_holds(fields.get("holds")),
            frozenset(fields.get("approved", ())),
            fields.get("returned_on", ""),
        )


class PruneChanges(NamedTuple):
    """What a run stores when it ends. None leaves a field as it is."""

    passes: str | None = None
    holds: str | None = None
    returned_on: str | None = None
