"""The lock under which informers copy state between Redis and SQL."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import router, transaction
from django.db.models import F

from operator_app.models import Installation


@contextmanager
def locked(*, raise_version: bool) -> Iterator[None]:
    """Copies take turns, or a slow one could put an older state over a newer one.

    Raising the version shows up a backup that is restored without the rows that were saved.
    """
    with transaction.atomic(using=router.db_for_write(Installation)):
        Installation.objects.filter(pk=1).update(version=F("version") + int(raise_version))
        yield
