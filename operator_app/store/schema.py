"""Every key in Redis, with its type, its writers and its lifetime. Python and Lua both take the names from here.

The fields inside the keys are declared by `records.Record`, `entries.Head`, `sources.SourceState` and `META_FIELDS`.
Times are milliseconds on Redis's clock. `a·b` is a pair: two names joined by a NUL. An index is a sorted set whose
scores are all 0, so that it can be read by prefix.

`python -m operator_app.store.schema` prints the table that docs/architecture.md shows.
"""

import re
from dataclasses import dataclass, replace
from typing import Literal

# Raise it whenever a process of the last release could misread what this one stores.
FORMAT = 3


@dataclass(frozen=True)
class Keyspace:
    """Where one operator's keys are. Only those outside an epoch can be named without one."""

    prefix: str
    format: int = FORMAT
    epoch: str | None = None

    @property
    def root(self) -> str:
        return f"{self.prefix}:v{self.format}:"

    @property
    def state_prefix(self) -> str:
        assert self.epoch, "This key needs an epoch."
        return f"{self.root}e{self.epoch}:"

    def at(self, epoch: str) -> "Keyspace":
        return replace(self, epoch=epoch)

    def parse(self, key: bytes) -> "Keyspace | None":
        """The format and epoch that a key of this operator belongs to, if it belongs to one."""
        found = re.match(rf"{re.escape(self.prefix)}:v(\d+):e([0-9a-f]{{8}}):".encode(), key)
        return Keyspace(self.prefix, int(found[1]), found[2].decode()) if found else None


@dataclass(frozen=True)
class Key:
    """A family of keys. `HEADS(space, source)` in Python is `keys.heads(db, source)` in Lua."""

    pattern: str
    type: Literal["string", "hash", "list", "set", "sorted set", "index"]
    writers: str  # The scripts that add to it.
    lifetime: str
    holds: str
    under: Literal["epoch", "format", "prefix"] = "epoch"
    # Releases of other formats read it (see lua/lib/formats.lua), so its name and what they read can never change.
    frozen: bool = False

    @property
    def name(self) -> str:
        return self.pattern.partition(":")[0]

    @property
    def parameters(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.pattern)

    def __call__(self, space: Keyspace, *values: object) -> str:
        start = {"prefix": f"{space.prefix}:", "format": space.root}.get(self.under) or space.state_prefix
        return start + self.pattern.format_map(dict(zip(self.parameters, values, strict=True)))


META_FIELDS = {
    "epoch": "The current epoch. Frozen. A heartbeat sets it, with the next three, when there is none.",
    "run_id": "The Redis server's, when the epoch began.",
    "evicted_keys": "How many keys that server had evicted by then.",
    "began": "When the epoch began.",
    "beats": "Counts heartbeats, so that an old snapshot shows as a lower count.",
    "beat_at": "When the last heartbeat came.",
    "cluster": "The cluster that the state belongs to, as JSON. The first informer sets it.",
    "database": "The identity of the SQL database that it belongs to. The first informer sets it.",
    "version": "The version of SQL's decisions that is in force. `decide` sets it.",
    "opens_at": "From when runs may start. `decide` sets it once the decisions are restored.",
    "waiting_for": "The number of another format that is at work. Frozen. A heartbeat removes it once that has gone.",
    "shared_at": "When a heartbeat last saw another format's state. It is removed a minute later.",
    "first_start": "Set if no epoch came before this one. `sync_prunes` sets it.",
    "stamp": "Counts the changes that go into `unsaved` and `unsaved_namespaces`, and the namespaces that leave.",
    "has_trials": "1 while `trials` is not empty, so that other controllers pay nothing for rollouts.",
    "has_namespaces_off": "1 while a namespace is switched off, so that nobody pays for that otherwise.",
    "clock_ahead": "How far a test has moved `ctx.now()`. `advance` sets it.",
    "turn": "Counts claims, so that lanes can take turns.",
}

_BEATS = "heartbeats"
_CACHE = "`ingest`, `relist`, a run's scripts"
_FETCHED = "`fetch_report`, `store_result`"
_WAKES = "any script that wakes"
_EPOCH = "the epoch"
_MEMBER = "the process's lease"
_PRIMARY = "the primary"
_SOURCE = "the source's use"
_LIST = "one list"
_ELECTION = "heartbeats, `leave`, `decide`"
_RESCOPING = f"{_ELECTION}, `ingest`, `relist`"
_ROLLOUT = "the rollout, and 1 h"
_ENDS = "`finish`, `collect_garbage`"

# fmt: off
FORMATS = Key("formats", "set", _BEATS, "for good", "The formats from 2 on that have state.", "prefix", frozen=True)
META = Key("meta", "hash", f"{_BEATS}, `decide`, `claim`", _EPOCH,
    "The epoch, and whose it is: `META_FIELDS`.", "format", frozen=True)
NOTIFY = Key("notify:{build}", "list", _WAKES, "1 min", "One message, when that build has work.", "format")

# Processes and controllers
ALIVE = Key("alive", "sorted set", _BEATS, _MEMBER, "Processes, by the end of their lease.", frozen=True)
PROCESSES = Key("processes", "hash", _BEATS, _MEMBER, "What each says of itself, such as its `role`.", frozen=True)
OFFERS = Key("offers:{process}", "hash", _BEATS, _MEMBER, "That process's specs, by controller.")
BUILDS = Key("builds", "sorted set", _BEATS, "the last 1,000", "Builds, by when they were first seen.")
PROVEN = Key("proven", "sorted set", _BEATS, "the last 1,000", "Builds that have reached the right cluster and SQL.")
SPECS = Key("specs", "hash", f"{_BEATS}, `leave`", "the controller", "The `ControllerSpec` in force, by controller.")
LAST_BUILD = Key("last_build", "hash", f"{_BEATS}, `leave`", "the controller", "The build of each one's last worker.")
RETIRED = Key("retired", "set", f"{_BEATS}, `leave`", "their records", "Controllers that no process offers any more.")

# Decisions, from SQL
OFF = Key("off", "hash", "`decide`", "the decision", "`controller·source name` of each source that is off.")
WRITE_HOLDS = Key("write_holds", "hash", "`decide`", "the decision", "The same, of each source whose writes are held.")
PAUSED = Key("paused", "hash", "`decide`", "the decision", "`controller·key` of each paused primary.")
LIMITS = Key("limits", "hash", "`decide`", "the decision", "Rate limits that override the code's, by controller.")
NAMESPACE_SWITCHES = Key("namespace_switches", "hash", "`decide`", "the decision",
    "`on` or `off`, by `controller·namespace`.")

# Namespaces. A lane is a controller's name, with a plus for its candidate.
NAMESPACES = Key("namespaces:{lane}", "set", _RESCOPING, "the spec", "The namespaces of a spec that does not have all.")
NAMESPACES_OFF = Key("namespaces_off:{controller}", "set", _RESCOPING, "the decision", "Those that are switched off.")
SELECTED = Key("selected", "hash", _RESCOPING, "the spec", "By lane, the `namespaces_id` whose selector is resolved.")
NAMESPACE_VERSIONS = Key("namespace_versions", "hash", _RESCOPING, _EPOCH, "By lane, counts the changes of both sets.")
REMEMBERED = Key("remembered:{controller}", "sorted set", f"`decide`, {_WAKES}", "until it is released",
    "The namespaces that it has had, by their `Level`.")
UNSAVED_NAMESPACES = Key("unsaved_namespaces", "hash", _WAKES, "until SQL has it",
    "A stamp for each `controller·namespace` whose level has changed.")
LEAVING = Key("leaving:{controller}", "hash", f"{_RESCOPING}, `report_search`", "until it is released",
    "A `Leaving` for each namespace that has left.")

# Sources and their caches
SOURCES = Key("sources", "set", "`informer_beat`", _SOURCE, "The id of each source that has had a holder.")
SOURCE = Key("source:{source}", "hash", "its holder's scripts, `finish`, `request`", _SOURCE, "A `SourceState`.")
SCOPES = Key("scopes:{source}", "set", "`set_scopes`", "the scope", "The scopes that it is watched in.")
SYNCED = Key("synced:{source}", "set", "its holder's scripts", "that state", "Those that are synced.")
FAILING = Key("failing:{source}", "set", "its holder's scripts", "that state", "Those that are failing.")
PROBED = Key("probed:{source}", "set", "`probe`, `report`", "the scope", "Those that have been searched for children.")
TRIMMING = Key("trimming:{source}", "index", "`set_scopes`", "one change", "Scopes that left, and still have objects.")
HEADS = Key("heads:{source}", "hash", _CACHE, "the object", "Each object's `Head`, by key.")
BODIES = Key("bodies:{source}", "hash", _CACHE, "the object",
    "Each object's JSON, by key. Of a part, what its head does not say.")
CACHED = Key("cached:{source}", "index", _CACHE, "the object", "The keys of the objects.")
LABELS = Key("labels:{source}", "index", _CACHE, "the object", "`label=value·key`")
CHILDREN = Key("children:{source}", "index", _CACHE, "the object",
    "`controller·owner·key`. The owner is a primary's key, or a row's uid.")
TOMBSTONES = Key("tombstones:{source}:{scope}", "hash", "a run's scripts", "the watch's lag",
    "The version and uid of each object that a run removed.")
LISTED = Key("listed:{source}:{scope}", "set", "`relist`", _LIST, "The keys that the list has shown.")
WRITTEN = Key("written:{source}:{scope}", "set", "a run's scripts", _LIST, "The keys that runs wrote meanwhile.")
WRITING = Key("writing:{source}:{key}", "string", "`permit`", "5 s", "The primary whose run is writing that object.")
TRAFFIC = Key("traffic:{source}:{slot}", "hash", f"`ingest`, {_FETCHED}, `decide`", "70 s",
    "For 10 s: its `events`, how many `woke` a primary, and how many came from each `/namespace`.")
ORPHANED = Key("orphaned:{uid}", "string", _CACHE, "30 days", "Set for a primary deleted with `--cascade=orphan`.")
HINTS = Key("hints:{source}", "set", "`hint_rows`", "until its holder takes them",
    "`+pk` for each row that has changed, and `-pk` for each that was deleted.")

# External sources. A fetch is named by its key as JSON, or by "" when it is of the whole source.
VALUES = Key("values:{source}", "hash", f"{_FETCHED}, `decide`", "the value", "JSON values, by key as JSON.")
RESULT = Key("result:{source}", "hash", "`store_result`", _SOURCE,
    "The `digest` of a polled result. While one is being stored: `partial`, when its fetch began, and `locked_until`.")
SHARDS = Key("shards:{source}", "hash", "`store_result`", _SOURCE, "The stamp of each `Shard` of that result.")
SHARD_KEYS = Key("shard_keys:{source}", "hash", "`store_result`", _SOURCE, "The keys of each, as a JSON list.")
FETCH_DUE = Key("fetch_due:{source}", "sorted set", f"`fetch_due`, {_FETCHED}, `read_value`", _SOURCE,
    "Fetches, by when they are due. 0 is a request.")
FETCHING = Key("fetching:{source}:{fetch}", "string", "`fetch_due`, `read_value`", "3 s, renewed",
    "The start and token of the newest fetch under way.")
FETCHED = Key("fetched:{source}", "hash", _FETCHED, _SOURCE, "When each stored fetch began.")
FETCH_FAILURES = Key("fetch_failures:{source}", "hash", "`fetch_report`", "until a success", "Each fetch's failure.")
SLOW_FETCH = Key("slow_fetch:{source}", "string", "`fetch_report`", "3 s, renewed", "A note that a fetch is slow.")

# Primaries and the queue
RECORDS = Key("records:{controller}", "hash", f"{_WAKES}, a run's scripts", _PRIMARY, "Each `Record`, by key.")
BY_STATE = Key("by_state:{controller}:{state}", "index", "as `records`", _PRIMARY, "The primaries in that state.")
HISTORY = Key("history:{controller}:{key}", "list", "`finish`, `collect_garbage`", _PRIMARY,
    "A `HistoryEntry` for each of its last 20 runs.")
QUEUE = Key("queue:{controller}:{scope}:{queue}", "sorted set", _WAKES, "until claimed",
    "Primaries, by when they were queued. The queues are `leaving`, `live`, `background` and `retries`. "
    "A candidate's are under `{controller}+`.")
LANES = Key("lanes", "sorted set", f"{_WAKES}, `claim`", "its queues", "`controller·scope`, by its last turn.")
TIMERS = Key("timers:{controller}", "sorted set", "`claim`, `finish`, `collect_garbage`", "until due",
    "Primaries, by when they are due.")
SWEEPS = Key("sweeps", "hash", _WAKES, "until done", "Wake-ups of many primaries, and how far each has got.")
FIGHTS = Key("fights:{controller}", "sorted set", _ENDS, "the fight",
    "Primaries that name a rival, by until when that is shown.")
LAST_ENDED = Key("last_ended", "hash", _WAKES, _EPOCH, "By controller, the last run of any deleted primary (G2).")

# Held prunes
FIRST_REVISIONS = Key("first_revisions", "hash", "`claim`, `sync_prunes`", _EPOCH,
    "By controller, the only revision that has run it, or nothing after a release.")
PASSES = Key("passes:{controller}", "hash", "`finish`, `sync_prunes`", _PRIMARY, "Each primary's `Passes`.")
HOLDS = Key("holds:{controller}", "hash", "`finish`, `sync_prunes`", "the holds", "Each primary's list of `Hold`.")
APPROVED = Key("approved:{controller}:{key}", "set", "`sync_prunes`", "the holds", "The tokens of approved holds.")
UNSAVED = Key("unsaved", "hash", f"{_WAKES}, `claim`", "until SQL has it",
    "A stamp for each `controller·key` whose passes or holds have changed.")
RESTORED = Key("restored:{controller}", "set", "`sync_prunes`", "until its source syncs",
    "The primaries whose passes or holds came from SQL, and that may be gone.")
UNPROMPTED = Key("unprompted:{controller}", "sorted set", "`admit_prune`", "`Prune.per`",
    "Primaries, by when they last pruned unprompted.")

# Rollouts
ROLLOUTS = Key("rollouts", "hash", "`decide`", "the decision", "Each controller's `Progress`.")
STABLE = Key("stable", "hash", _ELECTION, _EPOCH, "By controller, the revision that serves what is not moved.")
TRIALS = Key("trials", "hash", _ELECTION, "the rollout", "Each controller's `Trial`, with its candidate's spec.")
ARRIVING = Key("arriving", "hash", _ELECTION, "until SQL has it", "By controller, the spec to start a rollout for.")
WITHHELD = Key("withheld", "hash", _ELECTION, _MEMBER, "`controller·standing`, by build that may not serve all.")
MOVED = Key("moved:{rollout}", "index", "`move`", _ROLLOUT, "The primaries that belong to the candidate.")
UNTRIED = Key("untried:{rollout}", "sorted set", f"`move`, {_ELECTION}", _ROLLOUT,
    "Those that it has yet to run. The score is 1 for one that came from `edited`.")
TROUBLES_BEFORE = Key("troubles_before:{rollout}", "hash", "`move`", _ROLLOUT, "Their troubles before they moved.")
NEWLY_WAITING = Key("newly_waiting:{rollout}", "sorted set", "`finish`", _ROLLOUT, "Those that wait, by since when.")
WORSE = Key("worse:{rollout}", "hash", _ENDS, _ROLLOUT, "The first new trouble of each, with its message.")
SOAKING_SINCE = Key("soaking_since:{rollout}", "string", _ENDS, _ROLLOUT, "When the last one left `untried`.")
EDITED = Key("edited:{rollout}", "set", _WAKES, _ROLLOUT, "Primaries that have changed, and have no old worker.")

# Reads
READS = Key("reads:{controller}", "index", "`read`, `read_value`", "the subscription", "`key·source·target`")
READERS = Key("readers:{source}", "index", "`read`, `read_value`", "the subscription", "`target·controller·key`")
SERVED_READERS = Key("served_readers:{source}", "index", "`read`", "the subscription", "The same, for `ctx.serves`.")
FILED = Key("filed:{source}:{namespace}:{term}", "set", "`read`", "the subscriptions",
    "The targets of the lists that need that label, or with `!` before it, that exclude it.")
BOUNDS = Key("bounds:{source}", "index", "`read`", "the subscriptions",
    "The same for `<` and `>`: the namespace, label, operator and bound, then `·target`.")
PARKED = Key("parked:{source}", "index", "`read`, `read_value`", "until its next run",
    "`sync·controller·key` or `discovery·controller·key` of each primary that waits for the source.")

# Runs
LEASES = Key("leases", "sorted set", "`claim`, `permit`, `renew`", "the run",
    "`controller·key`, by the end of the run's lease.", frozen=True)
PENDING = Key("pending:{token}", "hash", _WAKES, "the run", "The causes that came during the run, by change.")
STALE_RUN = Key("stale_run:{controller}:{key}", "string", "`renew`", "8 s, renewed",
    "The token of a run that began in an earlier epoch.")
RUNNING_ROWS = Key("running_rows:{controller}", "hash", "`claim`", "the run",
    "By uid, the key under which a row is running.")
API_BUDGET = Key("api_budget", "string", "`permit`, `push_back`", _EPOCH, "The `Budget` of API requests.")
WARNED = Key("warned", "set", "a run", _EPOCH, "Warnings that some worker has logged.")
COUNTERS = Key("counters", "hash", "any script", _EPOCH, "The metrics' counts: see `counters.py`.")
ACTIVITY = Key("activity:{minute}", "hash", "`finish`", "61 min", "How many runs `succeeded` and `failed`.")

# Webhooks. They are outside the epoch, because a webhook server works with no informer.
WEBHOOK_REPLICAS = Key("webhook_replicas", "hash", "`webhook_beat`", "5 s, renewed",
    "What each webhook server says of itself.", "format")
WEBHOOK_COUNTERS = Key("webhook_counters", "hash", "`webhook_beat`", "a week unused", "Their counts.", "format")
WEBHOOK_FAILURES = Key("webhook_failures:{webhook}", "list", "`webhook_beat`", "a week unused",
    "A webhook's last 10 failures.", "format")
# fmt: on

KEYS = {key.name: key for key in list(globals().values()) if isinstance(key, Key)}


def table() -> str:
    starts = {"prefix": "<prefix>:", "format": f"<prefix>:v{FORMAT}:", "epoch": ""}
    rows = [("Key", "Type", "Holds", "Written by", "Lasts"), ("---",) * 5]
    for key in KEYS.values():
        name = f"`{starts[key.under]}{key.pattern}`" + (" (frozen)" if key.frozen else "")
        rows.append((name, key.type, key.holds, key.writers, key.lifetime))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    print(table())
