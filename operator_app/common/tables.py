"""What the framework's SQL tables have in common."""

import hashlib
from typing import ClassVar, Self, TypeVar

from django.db import models, router

_M = TypeVar("_M", bound=models.Model)


class WritableManager(models.Manager[_M]):
    """Reads from the database that takes the writes. A replica that lags would lose a pause, or misreport one."""

    def get_queryset(self) -> models.QuerySet[_M]:
        return super().get_queryset().using(self._db or router.db_for_write(self.model))


class Table(models.Model):
    objects: ClassVar[WritableManager[Self]] = WritableManager()

    class Meta:
        abstract = True


def primary_id(controller: str, key: str) -> str:
    """Primaries are found by this, because some databases compare text without its case."""
    return hashlib.sha256(f"{controller}/{key}".encode()).hexdigest()
