"""Which namespaces a controller watches, and those that it has had (G14). Data only."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, NamedTuple, Self


@dataclass(frozen=True)
class Namespaces:
    """A controller's, at one moment."""

    watched: frozenset[str] | None = None  # None is the whole cluster, but for those that are off.
    off: frozenset[str] = frozenset()
    new: frozenset[str] = frozenset()  # They have never been synced, and their Roles may have yet to arrive.
    version: str = ""  # Differs whenever `watched` or `off` may.

    def has(self, namespace: str) -> bool:
        """Cluster-scoped objects have the namespace "", which every controller watches."""
        return not namespace or (namespace not in self.off and (self.watched is None or namespace in self.watched))

    def scopes(self, *, namespaced: bool) -> list[str]:
        """Where a kind has to be listed. "" is the whole cluster."""
        return sorted(self.watched) if namespaced and self.watched is not None else [""]

    @classmethod
    def decode(cls, fields: Mapping[str, Any]) -> Self:
        watched = frozenset(fields["watched"]) if "watched" in fields else None
        return cls(
            watched, frozenset(fields.get("off", ())), frozenset(fields.get("new", ())), fields.get("version", "")
        )


class Level(IntEnum):
    """How far a namespace has got with a controller. SQL stores these numbers."""

    JOINED = 0
    SYNCED = 1  # Its gate has been open.
    FINALIZED = 2  # One of its primaries has had our finalizer.


@dataclass(frozen=True)
class Leaving:
    """A namespace that has left, and may still hold our finalizers. "" stands for the rest of the cluster."""

    stamp: int  # Tells this time that it left from any other.
    # Until no run is under way there; until its primaries are listed; until those with our finalizer have lost it.
    state: Literal["waiting", "searching", "releasing"]
    error: str | None = None  # Why they cannot be listed.


class Search(NamedTuple):
    """A namespace that has left, and whose primaries are to be listed now."""

    controller: str
    namespace: str
    stamp: int
    had_finalizers: bool
