"""One run: the steps before and after the author's function.

A run belongs to the thread that calls `execute`, until the function outlasts its timeout and the supervising
thread takes it over. The lock is held for each `ctx` call, so the hand-over never falls inside one.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from operator_app.core.controller import Controller, Handler, dependencies, handler
from operator_app.core.errors import LeaseLost, Parked, Terminal
from operator_app.core.kind import Kind
from operator_app.reconcile.children import Children
from operator_app.reconcile.context import Context
from operator_app.reconcile.edits import Edits
from operator_app.reconcile.events import Events
from operator_app.reconcile.externals import Externals
from operator_app.reconcile.fights import find_rival, is_new_fight
from operator_app.reconcile.finalizer import Finalizer
from operator_app.reconcile.gateway import Gateway, Superseded
from operator_app.reconcile.memo import Memo
from operator_app.reconcile.redaction import Redactor, RunLog
from operator_app.reconcile.results import Ending, TimedOut, ending_for, returned
from operator_app.reconcile.specs import validated_spec
from operator_app.reconcile.status import Status
from operator_app.reconcile.view import Source, View, split_key
from operator_app.reconcile.writer import Writer
from operator_app.store import counters
from operator_app.store.entries import Entry
from operator_app.store.errors import StoreError
from operator_app.store.runs import Session
from operator_app.store.specs import Plan


class TakenOver(BaseException):
    """The supervisor has ended this run, so its own thread has nothing more to do."""


class Run:
    status: Status
    primary: Entry

    def __init__(self, controller: Controller, plan: Plan, session: Session) -> None:
        claim = self.claim = session.claim
        self.controller = controller
        self.session = session
        self.started = time.monotonic()
        self.deadline: float | None = None  # Set while the author's function runs.
        self.requeue_after: float | None = None
        self.rival: str | None = None
        namespace, self.name = split_key(claim.key)
        self.redact = Redactor()
        self.log = RunLog(plan.name, namespace, self.name, self.redact)
        self.memo = Memo(claim.memo)
        self.gateway = Gateway(session)
        self.view = View(session, self.gateway, plan, self._sources(plan), self.redact)
        self.writer = Writer(self.view, self.gateway, claim.key, claim.primary.head.uid if claim.primary else "")
        self.edits = Edits(self.view, self.writer, self.redact)
        self.finalizer = Finalizer(self.view, self.writer, for_cleanup=bool(handler(controller, "cleanup")))
        self.children = Children(self.view, self.writer, self.edits, self.finalizer, self.memo, self.redact)
        self.events = Events(plan.name, self.gateway, self.memo, self.redact, self.log)
        self.externals = Externals(session, self.gateway, self.view)
        self._lock = threading.RLock()
        self._open = False  # Whether `ctx` may be used.
        self._taken_over = False
        self._call_failure: BaseException | None = None

    @cached_property
    def spec(self) -> Any:
        return validated_spec(self.controller.kind, self.primary.manifest().get("spec", {}))

    @contextmanager
    def author_call(self) -> Iterator[None]:
        with self._lock:
            if not self._open or self.gateway.interrupted.is_set():
                raise LeaseLost("The run is over.")
            try:
                yield
            except StoreError as error:
                self._call_failure = LeaseLost(str(error))
                raise self._call_failure from None
            except BaseException as error:
                if not isinstance(self._call_failure, Parked | LeaseLost):
                    self._call_failure = error
                raise

    def execute(self) -> Ending:
        try:
            ending = self._work()
        except TakenOver:
            raise
        except BaseException as error:
            ending = self._ending_for(error)
        return self._conclude(ending)

    def time_out(self, stack: str, stop_thread: Callable[[], None]) -> Ending | None:
        """Take the run from its thread and end it. Returns None if the function has ended after all."""
        self.gateway.interrupted.set()
        with self._lock:
            self.gateway.interrupted.clear()
            if not self._open:
                return None
            self._open, self._taken_over = False, True
            stop_thread()
        counters.add(f"timeouts|{self.controller.name}")
        message = f"The run did not end within its timeout of {self.controller.timeout:g} s."
        return self._conclude(self._ending_for(TimedOut(message, stack)))

    def _sources(self, plan: Plan) -> list[Source]:
        declared = zip(plan.sources, dependencies(self.controller), self.claim.sources, strict=True)
        sources = {
            index: Source(use, dependency.target, **facts)
            for index, (use, dependency, facts) in enumerate(declared)
            if isinstance(dependency.target, Kind)
        }
        for index, child in self.claim.children:
            sources[index].children[child.key] = child
            if sources[index].complete:
                sources[index].seen[child.key] = child
        sources[0].seen[self.claim.key] = self.claim.primary
        return [*sources.values()]

    def _work(self) -> Ending:
        source, key = self.view.sources[0], self.claim.key
        self.view.settle_doubts()
        if self.claim.primary is None:
            return self._release_stray(self.view.refresh(source, key))
        if self.finalizer.for_cleanup and not self.claim.primary.head.deleting:
            self.finalizer.add(for_children=False)
        if source.holds_secrets:
            self.view.manifest(source, source.seen[key])
        primary = source.seen[key]
        if primary is None or primary.head.uid != self.writer.primary_uid:
            raise Superseded("The primary is gone.")
        if primary.head.deleting:
            return self._finalize(primary)
        self._begin(primary)
        if self.controller.kind.spec:
            _ = self.spec
        self._call(handler(self.controller, "reconcile"), "reconcile")
        if self._call_failure is None:
            self.children.prune()
            if (primary := source.seen[key]) and not primary.head.deleting:
                self.children.settle_finalizer(primary)
        return returned()

    def _begin(self, primary: Entry) -> None:
        self.primary = primary
        self.status = Status(primary, self.view.sources[0], self.writer, self.memo, self.redact)

    def _release_stray(self, primary: Entry | None) -> Ending:
        """The primary is outside the selector, so it is no longer ours to reconcile."""
        if primary and self.view.sources[0].seen[primary.key] is None:
            self.writer.primary_uid = primary.head.uid
            if primary.head.deleting:
                self.view.sources[0].seen[primary.key] = primary  # So that cleanup may patch it, and report on it.
                return self._finalize(primary)
            try:
                self.finalizer.remove(primary, deleting=False)
            except Superseded:
                return Ending("conflict", "retrying", again="conflict")
        return Ending("released", "waiting", "it has left the selector")

    def _finalize(self, primary: Entry) -> Ending:
        if self.finalizer.is_on(primary):
            self._begin(primary)
            if cleanup := handler(self.controller, "cleanup"):
                self._call(cleanup, "cleanup")
            primary = self.view.sources[0].seen[primary.key] or primary
            if not (primary.head.orphaning or self.session.was_orphaning(primary.head.uid)):
                self.children.delete_unreferenced(primary)
            self.events.post(primary)
            self.finalizer.remove(primary, deleting=True)
        return Ending("released", "waiting", "it is being deleted, and others have yet to let it go")

    def _call(self, function: Handler | None, role: str) -> None:
        assert function is not None
        self._open, self.deadline = True, time.monotonic() + self.controller.timeout
        try:
            result: Any = function(self.primary.manifest(), Context(self))
        finally:
            with self._lock:
                if self._taken_over:
                    raise TakenOver
                self._open, self.deadline = False, None
        if isinstance(self._call_failure, Parked | LeaseLost):
            raise self._call_failure
        if result is not None:
            raise Terminal(
                f"{role} returned {type(result).__name__}; it must return None and put results in ctx.status."
            )
        self.status.check()

    def _ending_for(self, error: BaseException) -> Ending:
        if isinstance(self._call_failure, Parked | LeaseLost) and not isinstance(error, TimedOut):
            error = self._call_failure
        ending = ending_for(error, self.claim.attempt, overtaken=error is self.edits.overtaken)
        if isinstance(error, LeaseLost) and self.gateway.interrupted.is_set():
            ending.message = "The run lost its lease."
        return ending

    def _conclude(self, ending: Ending) -> Ending:
        """Write the status and the Events. A failure to do so fails a run that had not failed already."""
        if not (ending.may_write and hasattr(self, "status")):
            return ending
        try:
            self._write_status(ending)
            self._look_for_rival()
            self.events.post(self.primary)
        except Superseded:
            pass
        except (Exception, LeaseLost) as error:
            if not ending.failed:
                return self._ending_for(error)
        return ending

    def _write_status(self, ending: Ending) -> None:
        if not self.view.plan.status:
            if self.status.changed:
                self.log.warning("ctx.status was changed but is not written; pass status=True to the Controller.")
            return
        if ending.outcome != "returned":
            try:
                self.status.check()
            except Terminal as error:
                self.log.error("%s", error)
        if lost := self.status.write(ending.verdict):
            self._warn_of_schema(lost)

    def _warn_of_schema(self, fields: list[str]) -> None:
        primaries, spelled = self.view.sources[0].use, ", ".join(f"status.{field}" for field in fields)
        if self.session.is_first_to_say(f"{primaries.id} drops {field}" for field in fields):
            self.log.warning("The schema of %s drops %s; add that to the CRD.", primaries.name, spelled)

    def _look_for_rival(self) -> None:
        self.rival = find_rival(self.claim, self.writer.writes)
        if is_new_fight(self.rival, self.claim.hot_for, self.memo):
            counters.add(f"fights|{self.controller.name}")
            self.log.warning("Fighting %s.", self.rival)
            self.events.add("Fighting", f"Fighting {self.rival}. Runs are held back until that stops.", warning=True)
