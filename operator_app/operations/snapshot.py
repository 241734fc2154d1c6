"""One look at the code, SQL and Redis, from which a request is answered. Redis may be empty or down."""

import time
from functools import cached_property
from typing import Any

from operator_app import manager
from operator_app.core.errors import ConfigurationError
from operator_app.models import Decision, RateLimit, SourceSwitch
from operator_app.operations import reports
from operator_app.operations.errors import DoesNotExist
from operator_app.store import views
from operator_app.store.connection import store
from operator_app.store.errors import NoState, StoreError
from operator_app.store.specs import Plan, Use


class Snapshot:
    def __init__(self) -> None:
        self.outage: StoreError | None = None
        self.code_problem: str | None = None
        # See lua/overview.lua.
        self.state: dict[str, Any] = {"now": time.time() * 1000, "controllers": {}, "sources": {}, "processes": {}}
        try:
            self.state = views.overview(store())
        except NoState:
            pass
        except StoreError as error:
            self.outage = error
        try:
            declared = manager.build().plans
        except ConfigurationError as error:
            declared, self.code_problem = {}, str(error)
        # During a rollout, what is in force may be another revision than this process has.
        in_force = {name: entry["plan"] for name, entry in self.state["controllers"].items()}
        self.plans: dict[str, Plan] = dict(sorted((declared | in_force).items()))

    @property
    def now(self) -> float:
        return self.state["now"]

    @property
    def is_open(self) -> bool:
        """Whether SQL's decisions are in Redis, and runs from before a loss of Redis have had time to end (G9)."""
        return self.state.get("opens_at", float("inf")) <= self.now

    def need_redis(self) -> None:
        if self.outage:
            raise self.outage

    def plan(self, controller: str) -> Plan:
        if controller not in self.plans:
            raise DoesNotExist.among("controller", controller, self.plans)
        return self.plans[controller]

    def use(self, controller: str, source: str) -> Use:
        uses = {use.name: use for use in self.plan(controller).sources}
        if source not in uses:
            raise DoesNotExist.among(f"source of {controller}", source, uses)
        return uses[source]

    def live(self, controller: str) -> dict[str, Any]:
        """What Redis says of a controller, or {}."""
        return self.state["controllers"].get(controller, {})

    def processes(self, role: str) -> list[dict[str, Any]]:
        return [process for process in self.state["processes"].values() if process["role"] == role]

    def has_worker(self, plan: Plan) -> bool:
        return any(worker["build"] == plan.build for worker in self.processes("worker"))

    def is_enabled(self, plan: Plan, use: Use) -> bool:
        switch = self.switches.get((plan.name, use.name))
        return switch is None or switch.enabled

    def is_off(self, plan: Plan, use: Use) -> bool:
        """The switch that is in force, or the one that will be before anything runs."""
        if "opens_at" in self.state and self.live(plan.name):
            return self.live(plan.name)["off"][use.name]
        return not self.is_enabled(plan, use)

    def is_stopped(self, plan: Plan) -> bool:
        return self.is_off(plan, plan.sources[0])

    # SQL is read on first use, so an operation can look things up, decide, and then report the result.

    @cached_property
    def switches(self) -> dict[tuple[str, str], SourceSwitch]:
        return {(row.controller, row.source): row for row in SourceSwitch.objects.all()}

    @cached_property
    def limits(self) -> dict[str, RateLimit]:
        return {row.controller: row for row in RateLimit.objects.all()}

    def after_deciding(self) -> "Snapshot":
        """A Redis that has just timed out is not waited for again."""
        return self if self.outage else Snapshot()


def decision(row: Decision | None) -> reports.Decision | None:
    return reports.Decision(user=row.decided_by, reason=row.reason, at=row.decided_at) if row else None
