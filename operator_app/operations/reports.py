"""What the operations return. REST, its OpenAPI schema and `--json` have exactly these fields."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, Generic, Literal, TypeAlias, TypeVar, get_args

from pydantic import BaseModel, ConfigDict

SourceState: TypeAlias = Literal["syncing", "synced", "failing", "absent", "idle", "disabled"]
SourceRole: TypeAlias = Literal["primary", "owned", "used", "namespaces"]
NamespaceState: TypeAlias = Literal["failing", "disabled", "leaving", "syncing", "synced", "unwatched"]
# The worst first.
ObjectState: TypeAlias = Literal[
    "stalled", "retrying", "blocked", "throttled", "paused", "waiting", "queued", "running", "ready"
]
Health: TypeAlias = Literal["error", "warning", "ok"]
ChildReadiness: TypeAlias = Literal["failed", "terminating", "progressing", "unknown", "ready", "exists"]
RolloutState: TypeAlias = Literal["none", "rolling", "halted", "aborted", "done"]
OBJECT_STATES: tuple[ObjectState, ...] = get_args(ObjectState)
HEALTHS: tuple[Health, ...] = get_args(Health)
NO_NAMESPACE = "-"

T = TypeVar("T")


def from_milliseconds(milliseconds: float | str) -> datetime:
    return datetime.fromtimestamp(float(milliseconds) / 1000, UTC)


class Report(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Paged(Report, Generic[T]):
    results: list[T]
    next: str | None
    """The URL of the next page, or null on the last one."""


def paginate(rows: Sequence[T], limit: int, cursor: Callable[[T], str]) -> Paged[T]:
    """Pass more than `limit` rows to show that there is a next page. `next` is then the cursor of the last row kept."""
    return Paged(results=list(rows[:limit]), next=cursor(rows[limit - 1]) if len(rows) > limit else None)


class Message(Report):
    detail: str


class Decision(Report):
    user: str
    reason: str
    at: datetime


class Rate(Report):
    burst: int
    per_second: float


class SourceReport(Report):
    controller: str
    name: str
    type: Literal["kind", "rows", "polling", "each", "inbound"]
    role: SourceRole
    """`namespaces` for the Namespaces that the controller selects."""
    on_demand: bool
    selector: str
    fields: str
    """Its field selector."""
    only: list[str]
    """The paths that are cached. Empty if whole objects are."""
    enabled: bool
    """Whether it is switched on. `state` says what it is doing."""
    synced: bool
    state: SourceState
    error: str | None
    objects: int
    bytes: int | None
    """Redis's estimate of the room that it takes. Null if Redis gives none."""
    events_per_minute: int
    """Its changes in the last minute. This and the next count for all controllers that share the source."""
    woke_per_minute: int
    """How many of those woke an object."""
    watermarks: dict[str, str]
    """By namespace; `-` for a watch of the whole cluster."""
    holder: str | None
    """The informer that holds its lease."""
    last_contact: datetime | None
    lag_seconds: float | None
    """Of a `PollingEach` source: how long its most overdue key has been waiting for a new value."""
    lagging: bool
    """Whether that is more than its polling period, and more than 5 s."""
    switched: Decision | None
    writes: bool
    """False while runs leave the objects of this kind as they are."""
    writes_held: Decision | None


class Namespace(Report):
    controller: str
    name: str
    """`-` for the rest of the cluster, while a controller that used to watch all of it releases its finalizers."""
    enabled: bool
    """Whether the controller is to watch it. `state` says what it is doing."""
    synced: bool
    state: NamespaceState
    why: str
    error: str | None
    """What keeps it from syncing, or its finalizers from being released."""
    switched: Decision | None
    """Who added it or switched it off. Null while the code and the settings decide."""


class NamespaceDetail(Namespace):
    events_per_minute: int
    """The changes there in the last minute, in all of the controller's sources."""


class HeldPrune(Report):
    id: str
    """What an approval names. It changes with the revision."""
    primary: str
    """As `namespace/name`, with `-` for no namespace."""
    kind: str
    namespace: str
    name: str
    cause: Literal["release", "limit", "key", "vanished", "emptied", "reused", "unrecorded"]
    """All but the first two concern rows: a changed key, and the reasons for which a deletion is held."""
    revision: str
    """The one that first held it."""
    since: datetime
    until: datetime | None
    """Null if it is held until approved."""


class HeldPrunes(Report):
    """A controller's held prunes, summed up."""

    total: int
    kinds: dict[str, int]
    revisions: list[str]
    """Those that first held them, the earliest first."""
    since: datetime
    until: datetime | None
    """When the first of them is let go. Null if all are held until approved."""


class WorseObject(Report):
    namespace: str
    name: str
    trouble: Literal["error", "timeout", "terminal", "crash", "skipped", "waiting", "held"]
    message: str


class Rollout(Report):
    state: RolloutState
    health: Health
    why: str
    revision: str
    """The one that is, or was last, rolled out. With no rollout, the one that serves."""
    previous: str | None
    updated: int | None
    """How many objects `revision` serves. Null, as `total` is, while Redis cannot be read."""
    total: int | None
    steps: list[int | str]
    """The last is always `100%`."""
    step: int
    """How many of them have begun."""
    worse_total: int
    worse: list[WorseObject]
    """Up to 100 of the objects that got worse."""
    decided: Decision | None
    """Who promoted or aborted it."""


class Controller(Report):
    name: str
    ready: bool
    """Whether its gate is open."""
    blocked_by: list[str]
    health: Health
    """The worst state of the controller, its sources and its objects."""
    why: str
    revision: str
    rate_limit: Rate
    rate_limit_override: Decision | None
    counts: dict[ObjectState, int] | None
    """Null while Redis cannot be read."""
    fighting: int
    """How many objects are in a fight, whatever their state. Of each controller, 100 fights are looked at."""
    oldest_queued_seconds: float | None
    held_prunes: HeldPrunes | None
    """Null if none is held."""
    rollout: Rollout | None
    """Null unless one is under way, or processes of an aborted one are running."""


class Object(Report):
    controller: str
    namespace: str
    """`-` for none."""
    name: str
    state: ObjectState
    why: str
    revision: str
    """The one that serves it."""
    next_run: datetime | None
    """When it runs if nothing changes. Null if no run is scheduled."""
    last_run: datetime | None
    fight: str | None
    """Set while it and another writer keep undoing each other's writes: that writer, the object and the fields."""


class Reference(Report):
    source: str
    key: str | None
    """Its key in that source's cache. Null if it refers to several objects."""
    description: str


class Child(Reference):
    readiness: ChildReadiness
    """By its own status. `exists` if that says nothing, and `unknown` while its source is not synced."""
    why: str


class FieldChange(Report):
    path: str
    how: Literal["added", "removed", "changed"]


class Change(Report):
    write: str
    """As in `writes`."""
    fields: list[FieldChange]
    """Up to ten, with no values. Empty if the object was removed."""
    more_fields: bool


class Cause(Report):
    what: str
    source: str | None
    key: str | None
    writer: str | None


class Run(Report):
    at: datetime
    seconds: float
    outcome: str
    attempt: int
    causes: list[Cause]
    """The last four."""
    more_causes: bool
    """Whether there were others before them."""
    writes: list[str]
    changes: list[Change]
    warnings: list[str]
    message: str
    traceback: str


class Bucket(Rate):
    level: float


class ObjectDetail(Object):
    paused: Decision | None
    paused_by_annotation: bool
    held_prunes: HeldPrunes | None
    failures: int
    bucket: Bucket
    children: list[Child]
    """Up to 200 of each kind."""
    unsynced_children: list[str]
    """The owned sources that are switched off or not synced, so that `children` may lack some of theirs."""
    reads: list[Reference]
    """Up to 200."""
    history: list[Run]
    """The last 20 runs, newest first."""


class Pause(Decision):
    namespace: str
    name: str


class CacheKey(Report):
    key: str


class CacheEntry(CacheKey):
    value: Any


class AuditEntry(Decision):
    id: int
    action: str
    controller: str
    target: str


class Process(Report):
    id: str
    role: str
    revision: str
    started: datetime
    slots: int | None
    busy: int | None
    """Runs under way."""
    problem: str | None


class Minute(Report):
    at: datetime
    runs: int
    errors: int
    """How many of the runs failed."""


class ApiBudget(Report):
    """The limit on API requests that all runs share."""

    per_second: float | None
    """Null if `OPERATOR_API_QPS` is 0."""
    cap: float | None
    """`OPERATOR_API_QPS`, if that is above 0."""
    waiting: bool
    """Whether a request has had to wait for it in the last two seconds."""
    pushed_back: Literal["refused", "slow"] | None
    """Set if the API server has refused requests, or answered slowly, in the last minute."""
    why: str


class WebhookFailure(Report):
    at: datetime
    request: str
    message: str
    traceback: str


class Webhook(Report):
    name: str
    type: Literal["admission", "conversion"]
    kind: str
    fail_open: bool
    mode: Literal["enforce", "warn", "off"]
    """As it was asked for. A conversion is always enforced."""
    switched: Decision | None
    in_force: bool
    """Whether it is registered, and every server has that mode."""
    health: Health
    why: str
    replicas: int | None
    """The servers that have it. This and the numbers below are null while Redis is down."""
    requests: int | None
    denials: int | None
    """With those that were only warned of."""
    errors: int | None
    mean_seconds: float | None
    p99_seconds: float | None
    """An upper bound."""
    certificate_expires: datetime | None
    """The earliest among its servers."""
    failures: list[WebhookFailure]
    """The last ten, newest first."""


class Status(Report):
    health: Health
    problems: list[str]
    """Why `health` is `error`: what is wrong with the operator as a whole, or else with each failing controller."""
    controllers: list[Controller]
    """The worst first."""
    sources: list[SourceReport]
    """Those that are neither synced nor idle, or whose writes are held."""
    namespaces: list[Namespace]
    """A few of each controller's that are failing, switched off, or cannot be released."""
    objects: list[Object]
    """A few of each controller's stalled, retrying, throttled and fighting objects."""
    webhooks: list[Webhook]
    """Those whose health is not `ok`."""
    processes: list[Process]
    activity: list[Minute]
    api_budget: ApiBudget | None
    """Null while no worker is known to be running."""
