"""`source.refresh()`."""

import logging
from functools import partial

from django.db import connections

from operator_app.core.sources import Polled
from operator_app.store.connection import Store
from operator_app.store.decisions import request_refresh
from operator_app.store.errors import NoState, StoreError
from operator_app.store.specs import source_id

logger = logging.getLogger(__name__)


def refresh_after_commit(store: Store, source: Polled) -> None:
    """A fetch before the commit would read the old rows."""
    in_transaction = [connection for connection in connections.all(initialized_only=True) if connection.in_atomic_block]
    for connection in in_transaction:
        connection.on_commit(partial(_refresh, store, source))
    if not in_transaction:
        _refresh(store, source)


def _refresh(store: Store, source: Polled) -> None:
    try:
        request_refresh(store, source_id(source))
    except NoState:
        pass  # Whoever starts next fetches anyway.
    except StoreError as error:
        # The caller is often a save() that has succeeded, and the next poll will see it.
        logger.warning("%r was not refreshed: %s", source, error)
