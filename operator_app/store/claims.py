"""What passes between Redis and a run: its claim, the guards of its writes, and its outcome. Data only."""

from dataclasses import dataclass, field
from typing import NamedTuple

from operator_app.store.entries import Entry
from operator_app.store.holds import PruneFacts
from operator_app.store.records import Cause, Rival, State, Trouble
from operator_app.store.sources import ResourceFields


class SourceFacts(NamedTuple):
    """How one of the controller's sources stood at the claim."""

    off: bool = False
    resource: ResourceFields | None = None  # None when the kind is not served, or that is not known yet.
    dropped: tuple[str, ...] = ()  # Status fields that the CRD's schema is known to drop.
    schema: str = ""  # Differs whenever the CRD's schema may have changed.
    crd: str = ""  # The CRD's uid and generation, if the informer can watch it.
    complete: bool = False  # The cache holds all of the primary's children.
    children: tuple[Entry, ...] = ()
    many: bool = False  # The children were too many, or too large, to come with the claim.
    writes_held: bool = False


class UnacknowledgedWrite(NamedTuple):
    """A write that was sent, but whose result is not in the cache."""

    source: str  # Its name.
    key: str  # For a generated name, the prefix and `*`.


@dataclass(frozen=True)
class Claim:
    """The right to run one primary. Times are milliseconds on Redis's clock; lengths of time are seconds."""

    token: str
    controller: str
    key: str
    epoch: str
    now: int
    attempt: int
    queued_for: float
    fighting_for: float  # How long it has kept writing while its bucket was full.
    fresh_after: int  # Polled data has to be newer than this (G2).
    primary: Entry | None  # None when it left the selector, or the namespaces, with our finalizer on.
    sources: tuple[SourceFacts, ...]  # In the order of the spec.
    causes: tuple[Cause, ...]
    memo: tuple[str, ...]
    unacknowledged: tuple[UnacknowledgedWrite, ...]
    prunes: PruneFacts = field(default_factory=PruneFacts)
    namespace_left: bool = False  # The primary's own has, so the run may only release it (G14).
    has_namespaces_off: bool = False
    absent_peers: frozenset[str] = frozenset()  # The peers that do not watch the primary's namespace.
    clock_ahead: int = 0  # How far a test has moved the time that the author sees, in milliseconds.


class Guards(NamedTuple):
    """What has to be true for a write to be sent."""

    primary_uid: str | None = None  # The primary is still this object. Otherwise `Superseded` is raised.
    deleting: bool = False  # No pause, switch or other revision has stopped the run. Otherwise `Stopped`.
    pruning: bool = False  # With `deleting`: the source is switched on. Otherwise `SwitchedOff`.
    absent: bool = False  # The cache confirms that the object does not exist. Otherwise `ReadFirst`.


@dataclass(frozen=True)
class Outcome:
    """How a run ended, as far as that decides when the primary runs next."""

    state: State
    message: str = ""
    after: float | None = None  # Seconds until it runs again if nothing wakes it.
    timer: str | None = None  # The cause that this gives.
    again: str | None = None  # The cause for running again at once.
    failed: bool = False
    parked: bool = False  # It met a source that is not synced, so the run does not count.
    released: bool = False  # It no longer has our finalizer.
    wrote: bool = False
    held: bool = False  # It has left a prune held that this revision was the first to hold.
    trouble: Trouble | None = None
    rival: Rival | None = None
