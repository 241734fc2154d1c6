"""Lists the primaries in each namespace that has left, so that those with our finalizer are released (G14)."""

import itertools
import logging
from collections.abc import Set
from contextlib import suppress
from functools import partial

from operator_app.common.backoff import ProblemLog, backoff
from operator_app.core import names
from operator_app.core.errors import ApiError, ConfigurationError, NotFound
from operator_app.core.marks import key_of
from operator_app.informer.reflector import list_metadata
from operator_app.informer.scheduler import Scheduler, Task
from operator_app.kube.resource import Resource
from operator_app.manager import Manager
from operator_app.store.cache_writer import SourceWriter
from operator_app.store.errors import StoreError
from operator_app.store.namespaces import Search

logger = logging.getLogger(__name__)


class Searches:
    """Those of one source."""

    def __init__(self, manager: Manager, writer: SourceWriter, scheduler: Scheduler) -> None:
        self._manager = manager
        self._writer = writer
        self._scheduler = scheduler
        self._tasks: dict[Search, Task] = {}

    def start(self, due: Set[Search], resource: Resource) -> None:
        for search in due - self._tasks.keys():
            self._tasks[search] = self._keep_trying(search, resource)
            self._scheduler.start(self._tasks[search])

    def keep_only(self, due: Set[Search]) -> None:
        for search in self._tasks.keys() - due:
            self._scheduler.stop(self._tasks.pop(search))

    def _keep_trying(self, search: Search, resource: Resource) -> Task:
        place = search.namespace or "the rest of the cluster"
        problem = ProblemLog(logger, f"Releasing the finalizers of {search.controller} in {place}")
        for failures in itertools.count(1):
            try:
                yield partial(self._search, search, resource)
                problem.clear()
                return
            except StoreError:
                yield 1.0
            except (ApiError, ConfigurationError) as error:
                problem.report(error)
                with suppress(StoreError):
                    self._writer.end_search(search, str(error))
                yield backoff(failures, error, first=0.25, maximum=6)

    def _search(self, search: Search, resource: Resource) -> None:
        ours = names.finalizer(search.controller)
        try:
            objects = list_metadata(self._manager, resource, search.namespace, "") if resource.namespaced else ()
            strays = [key_of(obj) for obj in objects if ours in obj["metadata"].get("finalizers", ())]
        except NotFound:  # The kind is no longer served.
            strays = []
        except ApiError as error:
            # A Role often leaves with its namespace. That is no problem where we never had a finalizer.
            if error.status != 403 or search.had_finalizers:
                raise
            strays = []
        self._writer.report_strays(search, strays)
        self._writer.end_search(search)
