"""Tells the informers of each row that this process saves or deletes, once that is committed."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import WeakKeyDictionary

from django.apps import apps
from django.db import connections
from django.db.models import Model
from django.db.models.signals import post_delete, post_save

from operator_app.core.errors import ConfigurationError
from operator_app.core.rows import Rows

if TYPE_CHECKING:
    from operator_app.store.connection import Store

logger = logging.getLogger(__name__)

# After a failure, saves do not wait for Redis for this many seconds.
QUIET_FOR = 2.0


_Unsent: TypeAlias = dict[str, bool]  # By pk, whether the row was deleted.


class RowSignals:
    def __init__(self, controller: str, rows: Rows, get_store: Callable[[], "Store"]) -> None:
        self._controller = controller
        self._model = rows.model
        self._get_store = get_store
        self._unsent: WeakKeyDictionary[object, _Unsent] = WeakKeyDictionary()  # By connection.
        self._quiet_until = 0.0

    def connect(self) -> None:
        """For as long as this object lives. A receiver for all models would slow every bulk delete down."""
        table: Any = self._model._meta.concrete_model
        for model in apps.get_models():
            # A signal names the proxy, the subclass or the parent that was saved.
            if issubclass(model, table) or issubclass(table, model._meta.concrete_model or model):
                post_save.connect(self._changed, sender=model)
                post_delete.connect(self._changed, sender=model)

    def _changed(self, instance: Model, using: str, signal: object, **_: Any) -> None:
        connection = connections[using]
        unsent = self._unsent.setdefault(connection, {})
        unsent[str(getattr(instance, self._model._meta.pk.attname, instance.pk))] = signal is post_delete
        # A rollback drops its callbacks. The pks that it leaves are sent later, and the informer finds no change.
        if connection.in_atomic_block or connection.get_autocommit():
            connection.on_commit(partial(self._send, unsent))

    def _send(self, unsent: _Unsent) -> None:
        from operator_app.store import rows  # Imported late, so that only a process that saves loads the Redis client.
        from operator_app.store.errors import NoState, StoreError

        changed, deleted = ([pk for pk in unsent if unsent[pk] == is_deleted] for is_deleted in (False, True))
        unsent.clear()
        if not (changed or deleted) or time.monotonic() < self._quiet_until:
            return
        try:
            with suppress(NoState):  # Whoever starts next scans anyway.
                rows.hint(self._get_store(), self._controller, changed, deleted)
        except (StoreError, ConfigurationError) as error:
            self._quiet_until = time.monotonic() + QUIET_FOR
            logger.warning("%s learns of changed rows only at its next scan: %s", self._controller, error)
