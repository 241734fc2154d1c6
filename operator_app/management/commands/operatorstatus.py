from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandError

from operator_app.apps import project_manager
from operator_app.management.reporting import ReportCommand, in_one_sentence, table
from operator_app.operations import reports
from operator_app.operations.snapshot import Snapshot
from operator_app.operations.status import get_status


class Command(ReportCommand):
    help = "Show the whole operator at a glance, problems first. Needs no cluster."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--check", action="store_true", help="exit with 1 if the health is error")

    def handle(self, *args: Any, as_json: bool, check: bool, **options: Any) -> None:
        with in_one_sentence():
            status = get_status(Snapshot(project_manager()))
        self.show(status, _lines(status), as_json=as_json)
        if check and status.health == "error":
            raise CommandError("The operator's health is error.")


def _lines(status: reports.Status) -> Iterator[str]:
    yield f"Health: {status.health}"
    yield from (f"PROBLEM: {problem}" for problem in status.problems)
    yield from table(
        ("CONTROLLER", "HEALTH", "OBJECTS", "WHY"),
        [(one.name, one.health, _counts(one), one.why) for one in status.controllers],
    )
    yield from table(
        ("CONTROLLER", "SOURCE", "STATE", "ERROR"),
        [(one.controller, one.name, _state(one), one.error or "") for one in status.sources],
    )
    yield from table(
        ("CONTROLLER", "NAMESPACE", "STATE", "WHY"),
        [(one.controller, one.name, one.state, one.why) for one in status.namespaces],
    )
    yield from table(
        ("CONTROLLER", "OBJECT", "STATE", "WHY"),
        [(one.controller, f"{one.namespace}/{one.name}", one.state, one.why) for one in status.objects],
    )
    yield from table(("WEBHOOK", "HEALTH", "WHY"), [(one.name, one.health, one.why) for one in status.webhooks])
    yield from table(
        ("PROCESS", "ROLE", "REVISION", "BUSY"),
        [(one.id, one.role, one.revision, f"{one.busy}/{one.slots}" if one.slots else "") for one in status.processes],
    )
    if status.api_budget:
        yield from ("", f"API budget: {status.api_budget.why}")


def _state(source: reports.SourceReport) -> str:
    return source.state if source.writes else f"{source.state}, writes held"


def _counts(controller: reports.Controller) -> str:
    if controller.counts is None:
        return "unknown"
    states = ", ".join(f"{amount:,} {state}" for state, amount in controller.counts.items() if amount) or "none"
    return f"{states} ({controller.fighting:,} fighting)" if controller.fighting else states
