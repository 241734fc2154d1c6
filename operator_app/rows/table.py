"""The author's table. It is always read on the database that takes its writes, since a replica may lag.

A pk is text here. Any error of the database is raised, so that none reads as "no rows".
"""

import hashlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db import DataError, Error, connections, router, transaction
from django.db.models import F, Model, QuerySet

from operator_app.common.text import encodable
from operator_app.core.controller import Controller, status_fields
from operator_app.core.rows import check_namespace
from operator_app.core.values import Manifest

PAGE = 500


class Found(NamedTuple):
    """A row of the queryset."""

    instance: Model | None
    content: str = ""  # A digest of all but the status.
    status: Any = None
    namespace: str = ""
    key: str = ""
    problem: str = ""  # Why it has no address.


class RowTable:
    def __init__(self, controller: Controller) -> None:
        assert controller.rows
        self.controller = controller.name
        self.rows = controller.rows
        self._model = self.rows.model
        self._pk = self._model._meta.pk
        self._database = router.db_for_write(self._model)
        statuses = status_fields(self.rows)
        self._fields = [field for field in self._model._meta.concrete_fields if field.name not in statuses]

    def pages(self) -> Iterator[list[str]]:
        """The pks in the queryset. Each page is a query of its own, so no transaction stays open."""
        # An ordering by the name "pk" would follow a related model's own, where the pk is a relation.
        rest = everything = self._queryset().order_by(F("pk")).values_list("pk", flat=True)
        while page := list(rest[:PAGE]):
            yield [str(pk) for pk in page]
            rest = everything.filter(pk__gt=page[-1])

    def load(self, pks: Collection[str]) -> dict[str, Found]:
        queryset = self._queryset().filter(pk__in=self._parsed(pks)).order_by(F("pk"))
        try:
            return {str(row.pk): self._describe(row, queryset) for row in queryset}
        except Exception as error:
            if isinstance(error, Error) and not isinstance(error, DataError):
                raise
            if len(pks) == 1:
                return dict.fromkeys(self.existing(pks), Found(None, problem=f"It cannot be read: {_text(error)}"))
        # One value that Python cannot take fails the whole query.
        return {pk: found for one in pks for pk, found in self.load([one]).items()}

    def existing(self, pks: Collection[str]) -> set[str]:
        """Those that the table has, inside the queryset or not."""
        return {str(pk) for pk in self._all().filter(pk__in=self._parsed(pks)).values_list("pk", flat=True)}

    def change_status(self, pk: str, change: Callable[[Any], Manifest], then: Callable[[Manifest], object]) -> None:
        """Write that field alone, and send no signal. Calls `then` before the commit, unless the row is gone."""
        name, row = str(self.rows.status), self._all().filter(pk__in=self._parsed([pk]))
        features = connections[self._database].features
        with transaction.atomic(using=self._database):
            if not features.has_select_for_update:
                row.update(**{name: F(name)})  # SQLite locks only for a write.
            locked = row.select_for_update(no_key=features.has_select_for_no_key_update)
            for stored in list(locked.values_list(name, flat=True)):
                row.update(**{name: (status := change(stored))})
                then(status)

    def deleted_instance(self, pk: str, key: str, status: Manifest) -> Model:
        """Its other fields are deferred, so reading one raises and gives no default."""
        values: dict[str | None, Any] = {self.rows.status: status}
        for field, text in ((self.rows.key, key), (self._pk, pk)):
            values[field.attname] = text
            with suppress(ValidationError):  # The field has had another type.
                values[field.attname] = field.to_python(text)
        names = [field.attname for field in self._model._meta.concrete_fields if field.attname in values]
        return self._model.from_db(self._database, names, [values[name] for name in names])

    def _describe(self, row: Model, queryset: QuerySet[Any]) -> Found:
        loaded, rows = vars(row), self.rows
        values = [field.value_to_string(row) for field in self._fields if field.attname in loaded]
        values += [loaded[name] for name in queryset.query.annotation_select]
        content = hashlib.blake2b(repr(values).encode(), digest_size=12).hexdigest()
        found = Found(row, content, rows.status and getattr(row, rows.status))
        try:
            namespace = rows.namespace(row) if callable(rows.namespace) else rows.namespace
            if namespace is not None:
                check_namespace(namespace)
        except Error:
            raise
        except Exception as error:
            return found._replace(problem=f"It has no namespace: {_text(error)}")
        if rows.key.value_from_object(row) in (None, ""):
            return found._replace(namespace=namespace or "", problem=f"It has no key; fill in its {rows.key.name}.")
        return found._replace(namespace=namespace or "", key=rows.key.value_to_string(row))

    def _parsed(self, pks: Collection[str]) -> list[Any]:
        parsed = []
        for pk in pks:
            with suppress(ValidationError):  # No row has a pk of another type.
                parsed.append(self._pk.to_python(pk))
        return parsed

    def _queryset(self) -> QuerySet[Any]:
        return self.rows.queryset().using(self._database)

    def _all(self) -> QuerySet[Any]:
        return self._model._base_manager.using(self._database).order_by()


def _text(error: Exception) -> str:
    return encodable(f"{type(error).__name__}: {error}"[:500]).replace("\0", "")
