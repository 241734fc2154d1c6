"""An informer and a worker as threads. Importing this loads the models, so Django has to be set up first."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from operator_app.informer.process import Informer
from operator_app.manager import Manager
from operator_app.operations.identity import database_identity
from operator_app.operations.syncing import sync_from_informer
from operator_app.worker.dispatcher import Dispatcher, Load
from operator_app.worker.runner import Runner

_T = TypeVar("_T")
SLOTS = 4
STOP_TIMEOUT = 10.0


class Threads:
    def __init__(self, manager: Manager) -> None:
        self._manager = manager
        self._has_stopped = False
        self._database = threading.Lock()
        self._drains: list[threading.Thread] = []
        self._informer = Informer(
            manager, partial(self._query, partial(sync_from_informer, manager.store), ("", False))
        )
        self._informing = threading.Thread(target=self._informer.run, name="informer", daemon=True)
        self._dispatcher = Dispatcher(manager, self._drain, self._load, partial(self._query, database_identity, None))

    def start(self) -> None:
        self._informing.start()
        self._dispatcher.start()

    def stop(self) -> None:
        self._dispatcher.leave()
        self._informer.stop()
        for thread in (self._informing, *self._drains):
            thread.join(STOP_TIMEOUT)
        with self._database:
            self._has_stopped = True

    def _query(self, query: Callable[[], _T], once_stopped: _T) -> _T:
        """After the test, Django points at the project's own database again."""
        with self._database:
            return once_stopped if self._has_stopped else query()

    def _drain(self) -> None:
        self._dispatcher.message_received()
        thread = threading.Thread(target=Runner(self._manager, self._dispatcher.member.id).drain, daemon=True)
        thread.start()
        self._drains = [*filter(threading.Thread.is_alive, self._drains), thread]

    def _load(self) -> Load:
        busy = sum(thread.is_alive() for thread in self._drains)
        return Load(SLOTS, busy, busy)
