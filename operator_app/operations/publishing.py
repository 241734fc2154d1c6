"""Copies SQL's decisions into Redis: at once after each decision, and twice a second in each informer (G9)."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from django.db import DatabaseError, router, transaction
from django.db.models import F

from operator_app.core.controller import LeakyBucket
from operator_app.models import InboundValue, Installation, NamespaceSwitch, Pause, RateLimit, SourceSwitch, WriteHold
from operator_app.operations import saved_namespaces, saved_prunes, saved_rollouts
from operator_app.store import decisions
from operator_app.store.connection import Store
from operator_app.store.errors import StoreError

logger = logging.getLogger(__name__)

PAGE, STEP_BYTES = 200, 1 << 20


def installation() -> Installation:
    return Installation.objects.get_or_create(pk=1)[0]


@contextmanager
def deciding(store: Store) -> Iterator[int]:
    """A transaction that changes what is in force. Yields the version that it makes."""
    database = router.db_for_write(Installation)
    installation()
    with transaction.atomic(using=database):
        Installation.objects.filter(pk=1).update(version=F("version") + 1)
        yield Installation.objects.get(pk=1).version
        transaction.on_commit(partial(_publish_if_possible, store), using=database)


def publish(store: Store) -> tuple[str, bool]:
    """Returns this database's identity, and whether Redis now has all of its decisions."""
    # Redis is read first, so a version in SQL that is lower can only mean that SQL was restored from a backup.
    seen = decisions.in_force(store)
    current = installation()
    identity = current.identity.hex
    if seen.database != identity:
        return identity, False
    if seen.version == current.version and seen.restored:
        return identity, True
    if seen.version is not None and seen.version > current.version:
        decisions.discard_state(store, seen.epoch)
        return identity, False
    return identity, _catch_up(store, seen, current.version)


def _publish_if_possible(store: Store) -> None:
    try:
        # Another publisher may have won with an older version.
        for _ in range(3):
            if publish(store)[1]:
                return
    except (StoreError, DatabaseError) as error:
        logger.warning("The change is stored, and takes effect once this is over: %s", error)


def _catch_up(store: Store, seen: decisions.InForce, version: int) -> bool:
    # A removed key keeps a row with no value until it has been published. Another format publishes by itself, so
    # it may delete such a row before we have seen it, and it still needs those that we have.
    removed = _keys_without_rows(store, seen) if seen.shared else []
    for rows, is_last in _pushes_after(seen.version or 0):
        values, removed = [*removed, *(decisions.InboundChange(row.source, row.key, row.value) for row in rows)], []
        if is_last:
            break
        # Short of `version`, so that a publisher that dies here does not look finished.
        reached = min(rows[-1].version, version - 1)
        if not decisions.put_in_force(store, seen, reached, values):
            return False
        seen = replace(seen, version=reached)
    if not seen.restored:
        Installation.objects.filter(first_epoch="").update(first_epoch=seen.epoch)
    decided = decisions.Decisions(
        off=list(SourceSwitch.objects.filter(enabled=False).values_list("controller", "source")),
        write_holds=list(WriteHold.objects.values_list("controller", "source")),
        namespaces=list(NamespaceSwitch.objects.values_list("controller", "namespace", "enabled")),
        remembered=() if seen.restored else saved_namespaces.remembered(),
        paused=list(Pause.objects.values_list("controller", "key")),
        limits={row.controller: LeakyBucket(row.burst, row.per_second) for row in RateLimit.objects.all()},
        first_start=not seen.restored and installation().first_epoch == seen.epoch,
        rollouts=saved_rollouts.publish(store, seen),
    )
    saved_prunes.publish(store, seen, first_start=decided.first_start)
    if not decisions.put_in_force(store, seen, version, values, decided):
        return False
    if not seen.shared and not all(row.value for row in rows):
        InboundValue.objects.filter(value="", version__lte=version).delete()
    return True


def _pushes_after(version: int) -> Iterator[tuple[list[InboundValue], bool]]:
    """In steps that do not hold Redis for long, each with whether it is the last."""
    while True:
        rows = list(InboundValue.objects.filter(version__gt=version).order_by("version")[:PAGE])
        step: list[InboundValue] = []
        size = 0
        for row in rows:
            if size >= STEP_BYTES:
                yield step, False
                step, size = [], 0
            step.append(row)
            size += len(row.value)
        yield step, len(rows) < PAGE
        version = rows[-1].version


def _keys_without_rows(store: Store, seen: decisions.InForce) -> list[decisions.InboundChange]:
    in_redis = decisions.inbound_keys(store, seen)
    in_sql = set(InboundValue.objects.values_list("source", "key"))
    return [decisions.InboundChange(source, key, "") for source, key in in_redis - in_sql]
