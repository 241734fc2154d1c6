"""What Redis keeps of each primary. Only the scripts write a record; Python reads it, for people."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias, get_args

import orjson

State: TypeAlias = Literal[
    "queued", "running", "ready", "waiting", "blocked", "throttled", "retrying", "stalled", "paused"
]
STATES: tuple[State, ...] = get_args(State)
# How a run can end other than well. A rollout halts on a new one (G13).
Trouble: TypeAlias = Literal["error", "timeout", "terminal", "crash", "skipped", "waiting", "held"]
How: TypeAlias = Literal["added", "removed", "changed"]
SIGNS: dict[How, str] = {"added": "+", "removed": "-", "changed": "~"}
MORE = "..."


@dataclass(frozen=True)
class Cause:
    """Why a primary was woken."""

    what: str
    source: str | None = None  # A source's id.
    key: str | None = None
    writer: str | None = None  # A field manager, a person, or "<controller> <key>" for a run of ours.
    follows_others: bool | None = None  # Set on the oldest that is kept, if earlier ones were dropped.

    @property
    def writing_primary(self) -> tuple[str, str] | None:
        """The controller and key, if a run of ours made the change."""
        return _primary_named(self.writer)


@dataclass(frozen=True)
class Rival:
    """The other side of a fight."""

    writer: str  # As in a `Cause`, or "" if nobody is known.
    over: str  # The object and its fields, as a phrase.

    def __str__(self) -> str:
        if primary := _primary_named(self.writer):
            who = f"{primary[1].lstrip('/')} of the controller {primary[0]}"
        else:
            who = f"the field manager {self.writer}" if self.writer else "an unknown writer"
        return f"{who} over {self.over}"


def _primary_named(writer: str | None) -> tuple[str, str] | None:
    controller, _, key = (writer or "").partition(" ")
    return (controller, key) if "/" in key else None


def decode_causes(stored: Any) -> tuple[Cause, ...]:
    return tuple(Cause(**cause) for cause in stored or ())


@dataclass(frozen=True)
class Record:
    """Stored as MessagePack. A field that has its default is left out. Times are milliseconds on Redis's clock."""

    # Written by lib/queue.lua and each script that moves it on. They last as long as the primary.
    state: State
    uid: str | None = None
    left_selector: bool = False  # It has left the selector or the namespaces, but still has our finalizer.

    # Written when it is woken. They last until its run ends.
    causes: tuple[Cause, ...] = ()  # The last four.
    forced: bool = False  # A person asked for the run, so it skips the bucket.
    edited: bool = False  # The primary itself has changed. It lasts until the claim.

    # Written when it is queued or given a timer. They last until it is claimed, or the timer fires.
    queue: Literal["leaving", "live", "background", "retries"] | None = None
    lane: str | None = None  # Set in a candidate's queue.
    scope: str | None = None
    queued_at: float | None = None
    due_at: float | None = None
    timer: str | None = None  # The cause that the timer will give.

    # Written by lib/claims.lua. They last until the run ends.
    token: str | None = None
    worker: str | None = None
    started_at: float | None = None
    build: str | None = None  # As in the spec under which it was claimed.
    namespace_left: bool = False  # The run is there to release it, so it may touch that namespace.

    # Written by lib/stops.lua. They last until the run ends or, once a switch has stopped it, until a run succeeds.
    off_before: dict[str, bool] | None = None  # The names of the sources that were off already, and so stop no delete.
    switch_stopped: bool = False

    # Written during a run, and read by the next claim.
    parked_on: str | None = None  # The id of the source that it waits for.
    unacknowledged: str | None = None  # Writes that may have landed with no result stored, as JSON.
    memo: str | None = None  # Digests of what the last run learned, separated by spaces.
    returned_on: str | None = None  # The primary's generation or content when a run last returned (reconcile/holds.py).

    # Written by lib/outcomes.lua. They last until the next run ends. An urgent cause clears the last three.
    ended_at: float | None = None  # A new record starts with `last_ended`, for G2.
    message: str | None = None
    failures: int = 0  # In a row.
    crashes: int = 0  # In a row.
    not_before: float | None = None  # An ordinary wake-up does not shorten a wait until then.

    # Written by lib/trials.lua. By revision, for the stable one and the one that ran last: how its last run ended.
    troubles: dict[str, Trouble] | None = None

    # The leaky bucket, written by lib/bucket.lua at each claim.
    bucket_level: float = 0
    bucket_at: float | None = None  # When it had that level.
    bucket_full: bool = False  # This run left no room for another. It lasts until the run ends.

    # A fight: runs that keep writing while the bucket is full. Written by lib/bucket.lua, and cleared together.
    fight_since: float | None = None
    wrote_at: float | None = None
    rival: Rival | None = None
    was_throttled: bool = False  # The bucket has delayed a run. lib/claims.lua sets it.
    fight_backoffs: int = 0  # In a row.
    backed_off: bool = False  # The next run is the first after such a backoff.

    # Written by lib/fights.lua.
    fight_until: float | None = None  # Its score in `fights`.
    named_by: str | None = None  # The primary that last named it as a rival. It counts only while that one still does.

    @property
    def last_run_at(self) -> float | None:
        # A primary that has never run may have `ended_at` too, but its bucket is untouched.
        return self.ended_at if self.bucket_at else None

    @classmethod
    def decode(cls, fields: dict[str, Any]) -> Self:
        fields["causes"] = decode_causes(fields.get("causes"))
        if "rival" in fields:
            fields["rival"] = Rival(**fields["rival"])
        return cls(**fields)


@dataclass(frozen=True)
class HistoryEntry:
    """One run that has ended. Stored as JSON, without the fields that are empty."""

    at: float
    outcome: str
    attempt: int
    ms: float = 0
    causes: tuple[Cause, ...] = ()
    writes: tuple[str, ...] = ()
    # For each write, the paths of its first fields, each after a sign from `SIGNS`. `MORE` stands for the rest.
    fields: tuple[Sequence[str], ...] = ()
    warnings: tuple[str, ...] = ()
    message: str = ""
    traceback: str = ""

    def encode(self) -> str:
        causes = [{name: value for name, value in vars(cause).items() if value is not None} for cause in self.causes]
        return orjson.dumps(
            {name: value for name, value in (vars(self) | {"causes": causes}).items() if value}
        ).decode()

    @classmethod
    def decode(cls, text: str) -> Self:
        fields = orjson.loads(text)
        lists = {name: tuple(fields.get(name, ())) for name in ("writes", "fields", "warnings")}
        return cls(**fields | lists | {"causes": decode_causes(fields.get("causes"))})
