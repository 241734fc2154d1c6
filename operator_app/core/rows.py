"""The rows of a Django model as a controller's primaries."""

from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from django.apps import apps
from django.core.exceptions import FieldDoesNotExist

from operator_app.core.errors import ConfigurationError, declaring
from operator_app.core.kind import Kind
from operator_app.core.names import DOMAIN
from operator_app.core.values import NAMESPACE_NAME, Manifest, check_function, seconds

if TYPE_CHECKING:
    from django.db.models import Field, Model, QuerySet

# What stands for a row in the cache. No cluster serves it.
ROW = Kind(f"rows.{DOMAIN}/v1", "Row")

# Why a row's deletion is held: too many rows have vanished, all have, another row has its key, or it has no record.
RowHold: TypeAlias = Literal["vanished", "emptied", "reused", "unrecorded"]
MAX_VANISHED, VANISHED_PER = 10, 600.0


class Rows:
    """As a controller's kind, makes each row of `model` a primary.

    `key` is the field that names a row. `namespace` is a text, or a function of the row. `status` is a JSON field
    for `ctx.status`. `queryset`, or a function that returns one, narrows the rows; one that leaves it is not deleted.
    `every` is how often the table is scanned for changes that sent no signal.
    """

    def __init__(
        self,
        model: "type[Model]",
        *,
        key: str = "pk",
        namespace: str | Callable[[Any], str | None] | None = None,
        status: str | None = None,
        queryset: Any = None,
        every: float | timedelta = 10,
    ) -> None:
        from django.db import models  # Only projects that have rows pay for the import.

        if not (isinstance(model, type) and issubclass(model, models.Model)) or not hasattr(model, "DoesNotExist"):
            raise ConfigurationError(f"Rows takes a Django model class that has a table, not {model!r}.")
        self.model = model
        self.name = model._meta.label
        self.namespace = namespace
        self.status = status
        self.is_declared_at_start = not apps.ready
        self._queryset = model._default_manager if queryset is None else queryset
        with declaring(repr(self)):
            if isinstance(model._meta.pk, models.CompositePrimaryKey):
                raise ValueError("a composite primary key is not supported; give the model a single one.")
            self.key = self._field(model._meta.pk.name if key == "pk" else key, "key")
            if isinstance(self.key, models.JSONField):
                raise ValueError(f"key is the JSON field {key!r}; name a field with one plain value.")
            if status is not None and not isinstance(self._field(status, "status"), models.JSONField):
                raise ValueError(f"status must name a JSONField, and {status!r} is none.")
            if callable(namespace):
                check_function(namespace, "namespace", ("row",))
            elif namespace is not None:
                check_namespace(namespace)
            if isinstance(self._queryset, models.Manager) or not callable(self._queryset):
                self.queryset()
            else:
                check_function(queryset, "queryset", ())
            self.every = seconds(every, "every")

    def queryset(self) -> "QuerySet[Any]":
        from django.db import models

        given = self._queryset
        found = given() if callable(given) and not isinstance(given, models.Manager) else given
        if not isinstance(found, models.QuerySet | models.Manager):
            raise ValueError(
                f"queryset must be a QuerySet, or a function that returns one, not {type(found).__name__}."
            )
        found = found.all()
        if found.model._meta.concrete_model is not self.model._meta.concrete_model:
            raise ValueError(f"queryset has the rows of {found.model._meta.label}; it must have those of {self.name}.")
        if found.query.is_sliced or found.query.combinator or found._iterable_class is not models.query.ModelIterable:
            raise ValueError("queryset is filtered further and must give instances; use no slice, union or values().")
        return found

    def _field(self, name: Any, what: str) -> "Field[Any, Any]":
        meta = self.model._meta
        try:
            field = meta.get_field(name) if isinstance(name, str) else None
        except FieldDoesNotExist:
            field = None
        for column in meta.concrete_fields:
            if column is field:
                return column
        raise ValueError(f"{what} is {name!r}; use one of {', '.join(one.name for one in meta.concrete_fields)}.")

    def __repr__(self) -> str:
        return f"Rows({self.name})"


class Row(NamedTuple):
    """What a run gets of its row."""

    instance: Any  # Of a deleted row, only the pk, key and status. None if there is no function to call.
    key: str
    status: Manifest
    is_status_stored: bool = True  # The model's field and the record both have that status.
    problem: str = ""  # Why it cannot run.
    awaits_key: bool = False  # A deleted row still has its key.
    hold: RowHold | None = None


def check_namespace(namespace: Any) -> None:
    if not (isinstance(namespace, str) and NAMESPACE_NAME.fullmatch(namespace)):
        raise ValueError(f"{namespace!r} cannot name a namespace; use up to 63 lower-case letters, digits and '-'.")
