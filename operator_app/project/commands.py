"""The body of a `manage.py`."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.core.management import execute_from_command_line
from django.db import OperationalError

from operator_app.core.errors import ConfigurationError

# These variables point to the user's own servers or turn on production settings, so the sandbox ignores them.
OUTSIDE_THE_SANDBOX = ("KUBECONFIG", "REDIS_URL", "DATABASE_URL", "OPERATOR_PRODUCTION", "OPERATOR_HTTPS")


def manage(settings_module: str, argv: Sequence[str] | None = None) -> None:
    """Run a management command. A wrong setting or a database that is down ends it with a one-sentence error."""
    argv = list(argv or sys.argv)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", settings_module)
    if argv[1:2] == ["runoperator"] and "--sandbox" in argv:
        for name in OUTSIDE_THE_SANDBOX:
            os.environ.pop(name, None)
    if "--traceback" in argv:
        execute_from_command_line(argv)
        return
    with one_sentence_errors():
        execute_from_command_line(argv)


@contextmanager
def one_sentence_errors() -> Iterator[None]:
    try:
        yield
    except ConfigurationError as error:
        raise SystemExit(str(error)) from None
    except OperationalError as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        fix = "run `manage.py migrate`" if "no such table" in cause else "start it or correct DATABASE_URL"
        raise SystemExit(f"The database cannot be used ({cause}); {fix}.") from None
