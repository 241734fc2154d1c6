"""One look at the code, SQL and Redis, from which a request is answered. Redis may be empty or down."""

from functools import cached_property

from operator_app.core.errors import ConfigurationError
from operator_app.manager import Manager
from operator_app.models import Decision, RateLimit, SourceSwitch
from operator_app.operations import reports
from operator_app.operations.errors import DoesNotExist
from operator_app.store.errors import NoState, StoreError
from operator_app.store.overview import ControllerOverview, Overview, read_overview
from operator_app.store.specs import ControllerSpec, SourceRef


class Snapshot:
    def __init__(self, manager: Manager) -> None:
        self.manager = manager
        self.store = manager.store
        self.outage: StoreError | None = None
        self.code_problem: str | None = None
        self.overview = Overview()
        try:
            self.overview = read_overview(self.store)
        except NoState:
            pass
        except StoreError as error:
            self.outage = error
        try:
            declared = manager.build.specs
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

    def source_ref(self, controller: str, source: str) -> SourceRef:
        refs = {ref.name: ref for ref in self.spec(controller).sources}
        if source not in refs:
            raise DoesNotExist.among(f"source of {controller}", source, refs)
        return refs[source]

    def live(self, controller: str) -> ControllerOverview | None:
        """What Redis has of a controller."""
        return self.overview.controllers.get(controller)

    def has_worker(self, spec: ControllerSpec) -> bool:
        return any(worker.build == spec.build for worker in self.overview.processes_of("worker"))

    def is_enabled(self, spec: ControllerSpec, ref: SourceRef) -> bool:
        switch = self.switches.get((spec.name, ref.name))
        return switch is None or switch.enabled

    def is_off(self, spec: ControllerSpec, ref: SourceRef) -> bool:
        """The switch that is in force, or the one that will be before anything runs."""
        if self.overview.is_restored and (live := self.live(spec.name)):
            return ref.name in live.off
        return not self.is_enabled(spec, ref)

    def is_stopped(self, spec: ControllerSpec) -> bool:
        return self.is_off(spec, spec.sources[0])

    # SQL is read on first use, so an operation can look things up, decide, and then report the result.

    @cached_property
    def switches(self) -> dict[tuple[str, str], SourceSwitch]:
        return {(row.controller, row.source): row for row in SourceSwitch.objects.all()}

    @cached_property
    def limits(self) -> dict[str, RateLimit]:
        return {row.controller: row for row in RateLimit.objects.all()}

    def after_deciding(self) -> "Snapshot":
        """A Redis that has just timed out is not waited for again."""
        return self if self.outage else Snapshot(self.manager)


def decision(row: Decision | None) -> reports.Decision | None:
    return reports.Decision(user=row.decided_by, reason=row.reason, at=row.decided_at) if row else None
