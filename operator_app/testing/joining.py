"""Points the test's own Django at the operator's database and Redis, so that both see the same rows."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from django.apps import apps
from django.conf import settings as django_settings
from django.core.management.color import no_style
from django.db import connections
from django.test.utils import override_settings

from operator_app.apps import app_config
from operator_app.testing import isolation
from operator_app.testing.processes import RunningOperator

# What `migrate` filled in, and the tables that Redis's state is built from.
_KEPT = ("django_migrations", "django_content_type", "auth_permission", "auth_group", "operator_app_")


@contextmanager
def joined(operator: RunningOperator) -> Iterator[Callable[[], None]]:
    """Yields a function that empties the project's tables."""
    if not apps.ready:  # There is no project, and so there are no models.
        yield lambda: None
        return
    project = getattr(django_settings, "OPERATOR", {})
    with ExitStack() as stack:
        stack.enter_context(override_settings(OPERATOR=isolation.operator_setting(project, operator.environment)))
        if apps.is_installed("operator_app"):
            app_config().forget_manager()
            stack.callback(app_config().forget_manager)
        databases = connections.configure_settings(isolation.databases(connections, operator.environment))
        for alias in connections:
            stack.enter_context(_connected(alias, databases[alias]))
        yield _empty_tables


@contextmanager
def _connected(alias: str, database: dict[str, object]) -> Iterator[None]:
    before = connections.settings[alias], connections[alias]
    connections.settings[alias] = database
    connections[alias] = ours = connections.create_connection(alias)
    _forget_content_types()
    try:
        yield
    finally:
        ours.close()
        connections.settings[alias], connections[alias] = before
        _forget_content_types()


def _forget_content_types() -> None:
    """Their ids differ from one database to the other."""
    if apps.is_installed("django.contrib.contenttypes"):
        apps.get_model("contenttypes", "ContentType").objects.clear_cache()


def _empty_tables() -> None:
    for connection in connections.all():
        tables = [name for name in connection.introspection.table_names() if not name.startswith(_KEPT)]
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables))
