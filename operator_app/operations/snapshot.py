"""One look at the code, SQL and Redis, from which a request is answered. Redis may be empty or down."""

from contextlib import suppress
from functools import cached_property

from django.db.models import QuerySet

from operator_app.core.errors import ConfigurationError
from operator_app.core.hooks import Hook
from operator_app.manager import Manager
from operator_app.models import (
    Decision,
    HeldPrune,
    NamespaceSwitch,
    RateLimit,
    RolloutProgress,
    SourceSwitch,
    WebhookMode,
    WriteHold,
)
from operator_app.operations import reports, saved_prunes
from operator_app.operations.errors import DoesNotExist
from operator_app.operations.held_totals import sum_up
from operator_app.operations.publishing import installation
from operator_app.store.costs import Costs, read_costs
from operator_app.store.errors import NoState, StoreError
from operator_app.store.overview import ControllerOverview, Overview, read_overview
from operator_app.store.specs import ControllerSpec, SourceRef
from operator_app.store.webhooks import Webhooks, read_webhooks


class Snapshot:
    def __init__(self, manager: Manager) -> None:
        self.manager = manager
        self.store = manager.store
        self.outage: StoreError | None = None
        self.code_problem: str | None = None
        self.hooks: dict[str, list[Hook]] = {}  # By their webhook's name.
        self.overview = Overview()
        try:
            self.overview = read_overview(self.store)
        except NoState:
            pass
        except StoreError as error:
            self.outage = error
        try:
            declared = manager.build.specs
            for hook in manager.hooks:
                self.hooks.setdefault(hook.name, []).append(hook)
        except ConfigurationError as error:
            declared, self.code_problem = {}, str(error)
        # During a rollout, the revision in force may not be the one that this process has.
        in_force = {name: entry.spec for name, entry in self.overview.controllers.items()}
        self.specs: dict[str, ControllerSpec] = dict(sorted((declared | in_force).items()))

    def need_redis(self) -> None:
        if self.outage:
            raise self.outage

    def spec(self, controller: str) -> ControllerSpec:
        if controller not in self.specs:
            raise DoesNotExist.among("controller", controller, self.specs)
        return self.specs[controller]

    def candidate(self, controller: str) -> ControllerSpec | None:
        """The new revision's spec, during a rollout."""
        entry = self.overview.candidates.get(controller)
        return entry.spec if entry else None

    def source_refs(self, controller: str) -> dict[str, SourceRef]:
        """By name, the primary one first. Those that only the new revision of a rollout has come last."""
        refs = {ref.name: ref for ref in self.spec(controller).sources}
        candidate = self.candidate(controller)
        return refs | {ref.name: ref for ref in (candidate.sources if candidate else ()) if ref.name not in refs}

    def source_ref(self, controller: str, source: str) -> SourceRef:
        refs = self.source_refs(controller)
        if source not in refs:
            raise DoesNotExist.among(f"source of {controller}", source, refs)
        return refs[source]

    def live(self, controller: str) -> ControllerOverview | None:
        """What Redis has of a controller."""
        return self.overview.controllers.get(controller)

    def has_worker(self, spec: ControllerSpec) -> bool:
        return self.overview.has_worker(spec)

    def is_enabled(self, spec: ControllerSpec, ref: SourceRef) -> bool:
        switch = self.switches.get((spec.name, ref.name))
        return switch is None or switch.enabled

    def is_off(self, spec: ControllerSpec, ref: SourceRef) -> bool:
        """The switch that is in force, or the one that will be before anything runs."""
        if self.overview.is_restored and (live := self.overview.side(spec)):
            return ref.name in live.off
        return not self.is_enabled(spec, ref)

    def is_stopped(self, spec: ControllerSpec) -> bool:
        return self.is_off(spec, spec.sources[0])

    @cached_property
    def costs(self) -> dict[str, Costs]:
        """By source id, for those that Redis has."""
        with suppress(StoreError):
            return read_costs(self.store, self.overview.sources) if self.overview.sources else {}
        return {}

    @cached_property
    def webhooks(self) -> Webhooks | None:
        """None while Redis is down."""
        with suppress(StoreError):
            if not self.outage:
                return read_webhooks(self.store, [*self.hooks]) if self.hooks else Webhooks()
        return None

    # SQL is read on first use, so an operation can look things up, decide, and then report the result.

    @cached_property
    def switches(self) -> dict[tuple[str, str], SourceSwitch]:
        return {(row.controller, row.source): row for row in SourceSwitch.objects.all()}

    @cached_property
    def write_holds(self) -> dict[tuple[str, str], WriteHold]:
        return {(row.controller, row.source): row for row in WriteHold.objects.all()}

    @cached_property
    def namespace_switches(self) -> dict[tuple[str, str], NamespaceSwitch]:
        return {(row.controller, row.namespace): row for row in NamespaceSwitch.objects.all()}

    @cached_property
    def webhook_modes(self) -> dict[str, WebhookMode]:
        return {row.name: row for row in WebhookMode.objects.all()}

    @cached_property
    def limits(self) -> dict[str, RateLimit]:
        return {row.controller: row for row in RateLimit.objects.all()}

    @cached_property
    def rollouts(self) -> dict[str, RolloutProgress]:
        return {row.controller: row for row in RolloutProgress.objects.all()}

    @cached_property
    def held(self) -> QuerySet[HeldPrune]:
        """The prunes that are held now. Those that no informer has saved yet are saved first."""
        if self.overview.has_unsaved:
            with suppress(StoreError):
                saved_prunes.save(self.store, installation().identity.hex)
        return HeldPrune.objects.filter(approved_in=None).exclude(until__lte=self.overview.now)

    @cached_property
    def held_prunes(self) -> dict[str, reports.HeldPrunes]:
        """By controller, for those that have any."""
        return sum_up(self.held, by="controller")

    def after_deciding(self) -> "Snapshot":
        """A Redis that has just timed out is not waited for again."""
        return self if self.outage else Snapshot(self.manager)


def decision(row: Decision | None) -> reports.Decision | None:
    return reports.Decision(user=row.decided_by, reason=row.reason, at=row.decided_at) if row else None
