"""Decides which of a run's prunes are held (G11).

A prune goes ahead only on evidence: a pass that this revision has already made, an approval, or an expiry. So whatever
is lost on the way to Redis or SQL makes a prune wait longer, and never lets one through.
"""

import secrets
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

from operator_app.core.digests import digest
from operator_app.core.marks import read_mark, split_key
from operator_app.core.rows import RowHold
from operator_app.reconcile.interfaces import Writer
from operator_app.reconcile.memo import Memo
from operator_app.reconcile.source_view import SourceView
from operator_app.reconcile.view import View
from operator_app.reconcile.writes import Writes
from operator_app.store.claims import Claim
from operator_app.store.entries import Entry
from operator_app.store.holds import CAUSES, Hold, HoldCause, Passes, PruneChanges, encode_holds

# If an old one of these were held beside its replacement, both would act.
WORKLOADS = {"Deployment.apps", "DaemonSet.apps", "CronJob.batch"}
MAX_NAMED = 5
# For `returned_on`: the primary is new, or it was first seen at the version that follows, and no run has returned yet.
_NEW, _FIRST_SEEN = "new", "?"
_OF_DELETED_ROWS = get_args(RowHold)


class Unwanted(NamedTuple):
    """A child that the run did not apply."""

    source: SourceView
    entry: Entry


class Holds:
    def __init__(self, view: View, writes: Writes, writer: Writer, memo: Memo, claim: Claim) -> None:
        self.added: list[Hold] = []  # Those that this run was the first to hold.
        self._view = view
        self._writes = writes
        self._writer = writer
        self._memo = memo
        self._facts, self._now = claim.prunes, claim.now
        self._policy, self._revision = view.spec.prune, view.spec.revision
        self._owned = {source.ref.name: source for source in view.sources if source.ref.owned}
        self._passed = set(self._owned if self._facts.is_first_revision else self._facts.passed)
        self._returned_on = self._facts.returned_on
        self._version = ""
        self._has_decided = False
        self._sees_all = False  # No child can be in a namespace that is switched off.
        self._unwatched: set[tuple[str, str]] = set()  # The holds of children whose namespace has left.
        self._awaiting_replacement: set[tuple[str, str]] = set()  # Their holds stay, though they are applied.
        self._holds = {
            (hold.source, hold.child): hold if hold.last_revision == self._revision else self._renewed(hold)
            for hold in self._facts.holds
            if self._policy and (hold.source in self._owned or hold.cause in _OF_DELETED_ROWS)
        }

    def begin(self, primary: Entry, *, sees_all: bool) -> None:
        """Call before the function. Where the primary has no children, no earlier revision has left any to hold."""
        # If the deletion of a row was held, the row is back.
        self._holds = {place: hold for place, hold in self._holds.items() if hold.cause not in _OF_DELETED_ROWS}
        self._unwatched = {place for place in self._holds if not self._view.namespaces.has(split_key(place[1])[0])}
        self._sees_all = sees_all
        childless = {name for name, source in self._owned.items() if self._is_known(source) and not source.children}
        self._passed |= childless
        self._version = _version_of(primary)
        if not self._returned_on:
            self._returned_on = _NEW if childless == self._owned.keys() else _FIRST_SEEN + self._version

    def decide(self, unwanted: list[Unwanted]) -> list[Unwanted]:
        """Given all that the run would prune, returns what it may."""
        complete = {name for name, one in self._owned.items() if self._is_known(one) and not one.facts.writes_held}
        found = {(source.ref.name, entry.key) for source, entry in unwanted}
        ended = {place for place in self._holds.keys() - found if place[0] in complete} - self._unwatched
        self._holds = {place: one for place, one in self._holds.items() if place not in ended}
        allowed = self._sort_out(unwanted) if self._policy else unwanted
        self._passed |= complete
        self._has_decided = True
        return allowed

    def decide_replacement(self, source: SourceView, entry: Entry) -> Hold | None:
        """The hold that keeps a child from being replaced, if there is one. Nothing is held in `cleanup`."""
        if not (self._policy and self._version):
            return None
        place, child = (source.ref.name, entry.key), Unwanted(source, entry)
        if place not in self._holds:
            if self._is_of_old_key(entry):
                self._hold(child, "key", None)
            elif place[0] not in self._passed and self._policy.after_release != 0:
                self._hold(child, "release", self._end_of_release())
            elif not self._is_within_limit():
                self._hold(child, "limit", None)
        elif self._holds[place].uid != entry.head.uid:
            self._holds[place] = self._renewed(self._holds[place])._replace(uid=entry.head.uid)
        hold = self._holds.get(place)
        return None if hold is None or self._is_let_go(hold) else hold

    def decide_deletion(self, doomed: list[Unwanted], cause: RowHold) -> list[Hold]:
        """The holds that keep a deleted row from being cleaned up. An approval of some earlier prune does not count."""
        earlier, self._holds = self._holds, {}
        for one in doomed if self._policy else ():
            hold = earlier.get((one.source.ref.name, one.entry.key))
            if hold and hold.cause in _OF_DELETED_ROWS and hold.uid == one.entry.head.uid:
                self._holds[hold.source, hold.child] = hold
            else:
                self._hold(one, cause, None)
        return [hold for hold in self._holds.values() if not self._is_let_go(hold)]

    def keep(self, hold: Hold) -> None:
        self._awaiting_replacement.add((hold.source, hold.child))

    def note_replaced(self, source: SourceView, key: str) -> None:
        """Its successor is no new workload, and must not let another one's prune through."""
        self._memo.add(self._replaced_fact(source, key))

    @property
    def current(self) -> list[Hold]:
        """The prunes that are held, as the run leaves them."""
        return [hold for hold in self._remaining() if not self._is_let_go(hold)]

    def seconds_to_next_expiry(self) -> float | None:
        return min(((hold.until - self._now) / 1000 for hold in self.current if hold.until), default=None)

    def conclude(self, *, returned: bool) -> PruneChanges:
        """Call once the run has ended, and before its memo is stored."""
        if not self._has_decided:
            # A run often makes a new workload and waits for it, so that only a later one prunes the old.
            for source in self._owned.values():
                for entry in self._new_workloads(source):
                    self._memo.add(self._is_new_fact(entry))
        facts, remaining = self._facts, tuple(self._remaining())
        returned_on = self._version_after_own_writes() if returned else self._returned_on
        # With no children, the next run can tell by itself that there is nothing to hold.
        has_children = any(one.children or one.applied or one.has_unread_children for one in self._owned.values())
        has_new_passes = has_children and self._passed != facts.passed
        return PruneChanges(
            passes=Passes(self._revision, sorted(self._passed)).encode() if has_new_passes else None,
            holds=encode_holds(remaining) if remaining != facts.holds else None,
            returned_on=returned_on if self._owned and returned_on != facts.returned_on else None,
        )

    def _is_known(self, source: SourceView) -> bool:
        """Whether the run has seen all of the primary's children in that source."""
        return self._sees_all and source.facts.complete and not source.off and not source.has_unread_children

    def _sort_out(self, unwanted: list[Unwanted]) -> list[Unwanted]:
        assert self._policy
        allowed, unheld = [], []
        for one in unwanted:
            place = one.source.ref.name, one.entry.key
            if (hold := self._holds.get(place)) is None:
                unheld.append(one)
                continue
            if hold.uid != one.entry.head.uid:
                hold = self._renewed(hold)._replace(uid=one.entry.head.uid)
            elif place[0] not in self._passed:
                hold = self._extended(hold)
            self._holds[place] = hold
            if self._is_let_go(hold):
                allowed.append(one)

        limited = []
        for one in unheld:
            if self._is_of_old_key(one.entry):
                self._hold(one, "key", None)
            elif self._is_replaced(one.source, unheld):
                allowed.append(one)
            elif one.source.ref.name not in self._passed and self._policy.after_release != 0:
                self._hold(one, "release", self._end_of_release())
            else:
                limited.append(one)
        if not limited or self._is_within_limit():
            return allowed + limited
        for one in limited:
            self._hold(one, "limit", None)
        return allowed

    def _is_of_old_key(self, child: Entry) -> bool:
        """Whether it was last applied before its row's key or namespace changed."""
        mark = read_mark(child.manifest()) if self._view.has_row else None
        return mark is not None and mark.primary != self._view.primary_key

    def _is_within_limit(self) -> bool:
        assert self._policy
        if self._policy.limit is None or self._returned_on.removeprefix(_FIRST_SEEN) != self._version:
            return True
        # Redis has lost how many primaries have pruned, and perhaps that this one was refused.
        return not self._returned_on.startswith(_FIRST_SEEN) and self._writer.may_prune_unprompted()

    def _is_replaced(self, source: SourceView, unheld: list[Unwanted]) -> bool:
        """With fewer new ones than old ones, there is no telling which of them are replaced."""
        new = [*self._new_workloads(source)]
        return bool(new) and sum(one.source is source for one in unheld) <= len(new)

    def _new_workloads(self, source: SourceView) -> Iterator[Entry]:
        if source.kind.name in WORKLOADS:
            made = {write.key for write in self._writes.made if write.source is source and write.before is None}
            for key in (key for key in source.applied if not self._memo.has(self._replaced_fact(source, key))):
                if (entry := source.seen.get(key)) and (key in made or self._memo.had_any(self._is_new_fact(entry))):
                    yield entry

    def _is_new_fact(self, entry: Entry) -> str:
        return digest(["new", self._revision, entry.head.uid])

    def _replaced_fact(self, source: SourceView, key: str) -> str:
        return digest(["replaced", self._revision, source.ref.name, key])

    def _hold(self, unwanted: Unwanted, cause: HoldCause, until: int | None) -> None:
        source, entry = unwanted
        self._holds[source.ref.name, entry.key] = hold = Hold(
            token=secrets.token_hex(8),
            source=source.ref.name,
            kind=source.ref.kind,
            child=entry.key,
            uid=entry.head.uid,
            cause=cause,
            revision=self._revision,
            last_revision=self._revision,
            since=self._now,
            until=until,
        )
        self.added.append(hold)

    def _renewed(self, hold: Hold) -> Hold:
        """Its approval and its expiry lapse."""
        return self._extended(hold)._replace(token=secrets.token_hex(8), last_revision=self._revision)

    def _extended(self, hold: Hold) -> Hold:
        end = self._end_of_release()
        return hold._replace(until=hold.until and end and max(hold.until, end))

    def _end_of_release(self) -> int | None:
        assert self._policy
        held_for = self._policy.after_release
        return None if held_for is None else self._now + round(held_for * 1000)

    def _is_let_go(self, hold: Hold) -> bool:
        return hold.token in self._facts.approved or hold.has_expired(self._now)

    def _remaining(self) -> Iterator[Hold]:
        """A hold ends when its child is applied again, or is gone."""
        for hold in self._holds.values():
            if (source := self._owned.get(hold.source)) is None:  # It is of the row itself.
                yield hold
                continue
            child = source.seen.get(hold.child, source.children.get(hold.child))
            is_gone = child.head.deleting if child else self._is_known(source)
            is_gone = is_gone and (hold.source, hold.child) not in self._unwatched
            is_applied = hold.child in source.applied and (hold.source, hold.child) not in self._awaiting_replacement
            if not (is_applied or is_gone):
                yield hold

    def _version_after_own_writes(self) -> str:
        """The run's own finalizer or status must not make the primary look changed."""
        version = self._version
        for write in self._writes.made:
            is_primary = write.source is self._view.sources[0] and write.key == self._view.primary_key
            if is_primary and write.before and write.after and _version_of(write.before) == version:
                version = _version_of(write.after)
        return version


def describe(holds: list[Hold], action: Literal["prune", "replacement"]) -> str:
    names = ", ".join(f"{hold.source} {hold.child.lstrip('/')}" for hold in holds[:MAX_NAMED])
    if more := len(holds[MAX_NAMED:]):
        names += f" and {more} more"
    since = f"{'no longer applied' if action == 'prune' else 'needed'} since revision {holds[0].revision}"
    cause = since if any(hold.cause == "release" for hold in holds) else CAUSES[holds[0].cause]
    end = min((hold.until for hold in holds if hold.until), default=None)
    until = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(end / 1000)) if end else "approved"
    return f"The {action} of {names} is held until {until} ({cause})."


def _version_of(primary: Entry) -> str:
    return str(primary.head.generation or primary.head.shape)
