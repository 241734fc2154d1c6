"""What this code would do to the live cluster (G12). It needs no Redis."""

from collections import defaultdict
from collections.abc import Sequence

from django.db import DatabaseError, InterfaceError

from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.kube.dry_run import DryRunClient
from operator_app.manager import Manager
from operator_app.models import InboundValue, NamespaceSwitch, Pause, SourceSwitch, WriteHold
from operator_app.operations.errors import DoesNotExist, OperationError, database_failure
from operator_app.plan.planner import Decided, Progress, make_plan
from operator_app.plan.report import Plan


def plan(manager: Manager, names: Sequence[str], progress: Progress) -> Plan:
    """For the controllers with these names, or with none for all."""
    client = DryRunClient(manager.settings.kubeconfig)
    client.prepare()
    specs = manager.build.specs
    if not specs:
        raise ConfigurationError(
            "No controller is declared; add an operators.py to an installed app, or set OPERATOR_MODULES."
        )
    for name in names:
        if name not in specs:
            raise DoesNotExist.among("controller", name, specs)
    chosen = [(manager.controllers[name], spec) for name, spec in specs.items() if not names or name in names]
    inbound = {source.name for _, spec in chosen for source in spec.sources if source.type == "inbound"}
    try:
        decided, warnings = _read_decisions(inbound), []
    except (DatabaseError, InterfaceError) as error:
        decided = Decided(available=False)
        warnings = [f"This plan takes nothing to be paused, switched off or held in SQL. {database_failure(error)}"]
    try:
        made = make_plan(chosen, client, decided, page_size=manager.settings.page_size, progress=progress)
    except ApiError as error:
        raise OperationError(f"No plan could be made. {error}") from None
    made.warnings[:0] = warnings
    return made


def _read_decisions(inbound: set[str]) -> Decided:
    values: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for row in InboundValue.objects.filter(source__in=inbound).exclude(value=""):
        values[row.source][row.key] = row.value
    namespaces: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for switch in NamespaceSwitch.objects.all():
        namespaces[switch.controller][switch.namespace] = switch.enabled
    return Decided(
        off=frozenset(SourceSwitch.objects.filter(enabled=False).values_list("controller", "source")),
        write_holds=frozenset(WriteHold.objects.values_list("controller", "source")),
        paused=frozenset(Pause.objects.values_list("controller", "key")),
        namespaces=namespaces,
        inbound=values,
    )
