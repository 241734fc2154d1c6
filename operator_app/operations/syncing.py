"""What each informer does twice a second to keep SQL and Redis in step."""

from contextlib import suppress

from django.db import DatabaseError, InterfaceError, connections

from operator_app.core.errors import ConfigurationError
from operator_app.operations import rollout_driver, saved_namespaces, saved_prunes
from operator_app.operations.errors import database_failure
from operator_app.operations.publishing import publish
from operator_app.store.connection import Store
from operator_app.store.rollouts import RolloutChanged


def sync_from_informer(store: Store) -> tuple[str, bool]:
    """Publish the decisions, save the held prunes and namespaces, and advance the rollouts.

    Returns what `publish` does. It is for a thread that outlives any connection to the database.
    """
    try:
        identity, in_force = publish(store)
        if in_force:
            saved_prunes.save(store, identity)
            saved_namespaces.save(store, identity)
            with suppress(RolloutChanged):
                rollout_driver.advance_all(store, identity)
        return identity, in_force
    except (DatabaseError, InterfaceError) as error:
        connections.close_all()
        raise ConfigurationError(database_failure(error)) from None
