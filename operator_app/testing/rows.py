"""Removes the rows that a test has made, so that `cleanup` undoes what they did. Django has to be set up first."""

from collections.abc import Callable
from contextlib import suppress

from django.apps import apps
from django.db import IntegrityError

from operator_app.rows.records import APPROVED, RowRecord, State
from operator_app.store import decisions
from operator_app.store.connection import Store
from operator_app.store.specs import ControllerSpec


def delete_rows(store: Store, specs: list[ControllerSpec], wait_until_idle: Callable[[], None]) -> bool:
    """Returns whether all were cleaned up. Nothing is held, however many there are."""
    for spec in specs:
        with suppress(IntegrityError):  # Another table protects them.
            apps.get_model(spec.sources[0].name)._base_manager.all().delete()
    wait_until_idle()
    deleted = RowRecord.objects.filter(state=State.DELETED)
    deleted.update(hold=APPROVED)
    for controller, address in list(deleted.values_list("controller", "address")):
        decisions.request_run(store, controller, address, "test")
    wait_until_idle()
    RowRecord.objects.filter(state=State.GONE).delete()  # Or they would count as vanished in the next test.
    return not RowRecord.objects.exists()
