"""Why an operation was refused. Each message is one sentence with the cause and the fix."""

import difflib
from collections.abc import Iterable


class OperationError(Exception):
    pass


class DoesNotExist(OperationError):
    """No controller, source, object or key has that name."""

    @classmethod
    def among(cls, what: str, name: str, known: Iterable[str]) -> "DoesNotExist":
        names = sorted(known)
        close = difflib.get_close_matches(name[:100], names, n=1)
        hint = f"did you mean {close[0]}?" if close else f"use one of {', '.join(names)}." if names else "none exists."
        return cls(f"There is no {what} named {name[:100]!r}; {hint}")


class WrongState(OperationError):
    """The target exists, but its current state does not allow the operation."""


class InvalidInput(OperationError):
    """The input is wrong. `fields` has the messages by field, nested ones as `rate_limit.burst`."""

    def __init__(self, fields: dict[str, list[str]]) -> None:
        super().__init__(" ".join(f"{field}: {messages[0]}" for field, messages in fields.items()))
        self.fields = fields


def database_failure(error: Exception) -> str:
    cause = " ".join(str(error).split()).rstrip(".")
    fix = "run `manage.py migrate`" if "operator_app_" in cause else "start it or correct DATABASE_URL"
    return f"The database cannot be read ({cause}); {fix}."
