"""The parts of one run, which `Run` and the author's `ctx` both work on."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from operator_app.core.controller import Controller, handler
from operator_app.core.errors import LeaseLost, Parked
from operator_app.core.marks import split_key
from operator_app.reconcile.adoption import Adoption
from operator_app.reconcile.children import Children
from operator_app.reconcile.edits import Edits
from operator_app.reconcile.events import Events
from operator_app.reconcile.externals import Externals
from operator_app.reconcile.finalizer import Finalizer
from operator_app.reconcile.holds import Holds
from operator_app.reconcile.interfaces import Reader, Writer
from operator_app.reconcile.manifests import Manifests
from operator_app.reconcile.memo import Memo
from operator_app.reconcile.pruning import Pruner
from operator_app.reconcile.redaction import Redactor, RunLog
from operator_app.reconcile.replacements import Replacements
from operator_app.reconcile.source_view import source_views
from operator_app.reconcile.status import Status
from operator_app.reconcile.ties import Ties
from operator_app.reconcile.validation import validated_spec
from operator_app.reconcile.view import View
from operator_app.reconcile.warnings import Warnings
from operator_app.reconcile.writes import Writes
from operator_app.store.claims import Claim
from operator_app.store.entries import Entry
from operator_app.store.errors import StoreError
from operator_app.store.specs import ControllerSpec


class RunState:
    # Set by `begin`, which a run that ends early never reaches.
    primary: Entry
    status: Status

    def __init__(
        self,
        controller: Controller,
        spec: ControllerSpec,
        claim: Claim,
        reader: Reader,
        writer: Writer,
        interrupted: threading.Event,
        *,
        dry_run: bool = False,
    ) -> None:
        """Another thread sets `interrupted` to end the run: each `ctx` call then fails."""
        self.controller = controller
        self.claim = claim
        self.reader = reader
        self.writer = writer
        self.interrupted = interrupted
        self.dry_run = dry_run
        self.started = time.monotonic()
        self.has_begun = False
        self.requeue_after: float | None = None

        namespace, self.name = split_key(claim.key)
        self.redact = Redactor()
        self.log = RunLog(spec.name, namespace, self.name, self.redact)
        self.memo = Memo(claim.memo)
        self.view = View(reader, spec, claim.key, source_views(controller, spec, claim), self.redact)
        self.warnings = Warnings(spec.name, writer, self.log)
        self.writes = Writes(self.view, writer, self.warnings, claim.primary.head.uid if claim.primary else "")
        self.edits = Edits(self.view, self.writes, self.redact)
        self.finalizer = Finalizer(self.view, self.writes, for_cleanup=bool(handler(controller, "cleanup")))
        self.events = Events(spec.name, writer, self.memo, self.redact, self.log)
        self.ties = Ties(self.view, self.writes, self.finalizer, self.events)
        manifests = Manifests(self.view, self.writes, self.warnings, self.redact)
        self.holds = Holds(self.view, self.writes, writer, self.memo, claim)
        adoption = Adoption(self.view, self.writes, self.events)
        self.replacements = Replacements(self.view, self.writes, self.ties, self.holds, self.events, dry_run=dry_run)
        self.children = Children(
            self.view,
            self.writes,
            manifests,
            self.ties,
            self.edits,
            adoption,
            self.replacements,
            self.memo,
            self.warnings,
        )
        self.pruner = Pruner(
            self.view,
            self.writes,
            self.ties,
            self.finalizer,
            self.holds,
            self.events,
            self.warnings,
            self.log,
            has_namespaces_off=claim.has_namespaces_off,
        )
        self.externals = Externals(reader, spec)

        # Held for each `ctx` call, so that a timeout never takes the run over in the middle of one.
        self.lock = threading.RLock()
        self.is_open = False  # Whether `ctx` may be used.
        # What a `ctx` call last raised, even if the author caught it.
        self.call_failure: BaseException | None = None

    def begin(self, primary: Entry) -> None:
        """Fix the version of the primary that the author's function gets."""
        self.primary = primary
        self.status = Status(primary, self.controller.name, self.controller.kind.status, self.redact)
        self.has_begun = True

    @cached_property
    def primary_spec(self) -> Any:
        return validated_spec(self.controller.kind, self.primary.manifest().get("spec", {}))

    @property
    def fatal_failure(self) -> BaseException | None:
        """A failure of a `ctx` call that ends the run, whatever the author made of it."""
        return self.call_failure if isinstance(self.call_failure, Parked | LeaseLost) else None

    @contextmanager
    def author_call(self) -> Iterator[None]:
        with self.lock:
            if not self.is_open or self.interrupted.is_set():
                raise LeaseLost("The run is over.")
            try:
                yield
            except StoreError as error:
                self.call_failure = LeaseLost(str(error))
                raise self.call_failure from None
            except BaseException as error:
                self.call_failure = self.fatal_failure or error
                raise
