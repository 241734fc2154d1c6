"""Keeps Redis up with SQL. Whoever decides publishes at once, and informers do it again twice a second (G9)."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import DatabaseError, InterfaceError, connections, router, transaction
from django.db.models import F

from operator_app.core.errors import ConfigurationError
from operator_app.core.sources import Inbound
from operator_app.models import InboundValue, Installation, Pause, RateLimit, SourceSwitch
from operator_app.operations import wording
from operator_app.store import decisions
from operator_app.store.connection import store
from operator_app.store.errors import StoreError
from operator_app.store.fetching import encode_key
from operator_app.store.specs import source_id

logger = logging.getLogger(__name__)

PAGE = 200


def installation() -> Installation:
    return Installation.objects.get_or_create(pk=1)[0]


@contextmanager
def deciding() -> Iterator[int]:
    """A transaction that changes what is in force. Yields the version that it makes."""
    database = router.db_for_write(Installation)
    installation()
    with transaction.atomic(using=database):
        Installation.objects.filter(pk=1).update(version=F("version") + 1)
        yield Installation.objects.using(database).get(pk=1).version
        transaction.on_commit(_publish_if_possible, using=database)


def publish() -> tuple[str, bool]:
    """Returns this database's identity, and whether Redis now has all of its decisions."""
    # Redis is read first, so a version in SQL that is lower can only mean that SQL was restored from a backup.
    seen = decisions.in_force(store())
    current = installation()
    identity = current.identity.hex
    if seen.database != identity:
        return identity, False
    if seen.version == current.version and seen.restored:
        return identity, True
    if seen.version is not None and seen.version > current.version:
        decisions.discard_state(store(), seen.epoch)
        return identity, False
    return identity, _catch_up(seen, current.version)


def publish_from_informer() -> tuple[str, bool]:
    """`publish`, for a thread that outlives any connection to the database."""
    try:
        return publish()
    except (DatabaseError, InterfaceError) as error:
        connections.close_all()
        raise ConfigurationError(wording.database_failure(error)) from None


def _publish_if_possible() -> None:
    try:
        # A rival publisher may have won with an older version.
        for _ in range(3):
            if publish()[1]:
                return
    except (StoreError, DatabaseError) as error:
        logger.warning("The change is stored, and takes effect once this is over: %s", error)


def _catch_up(seen: decisions.InForce, version: int) -> bool:
    after = seen.version or 0
    while True:
        rows = list(InboundValue.objects.filter(version__gt=after).order_by("version")[:PAGE])
        values = [(source_id(Inbound(row.source)), encode_key(row.key, row.source), row.value) for row in rows]
        if len(rows) < PAGE:
            break
        # Short of `version`, so that a publisher that dies here does not look finished.
        after, reached = rows[-1].version, min(rows[-1].version, version - 1)
        if not decisions.put_in_force(store(), seen, reached, values):
            return False
        seen = seen._replace(version=reached)
    if not seen.restored:
        Installation.objects.filter(first_epoch="").update(first_epoch=seen.epoch)
    decided = decisions.Decisions(
        off=list(SourceSwitch.objects.filter(enabled=False).values_list("controller", "source")),
        paused=list(Pause.objects.values_list("controller", "key")),
        limits={row.controller: {"burst": row.burst, "per_second": row.per_second} for row in RateLimit.objects.all()},
        first_start=not seen.restored and installation().first_epoch == seen.epoch,
    )
    if not decisions.put_in_force(store(), seen, version, values, decided):
        return False
    if not all(row.value for row in rows):
        InboundValue.objects.filter(value="", version__lte=version).delete()
    return True
