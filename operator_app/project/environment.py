"""Reads the project's environment variables, tolerating quotes, spaces and differences in case."""

import logging
import os
import re

from operator_app.conf import split_list, unquoted
from operator_app.core.errors import ConfigurationError

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")

_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_HOST = re.compile(r"(?:https?://)?(?P<host>\*|(?:\*?\.)?[-\w.]+|\[[0-9a-f:.]+\])(?::\d+)?/?")
_BARE_IPV6 = re.compile(r"[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*")


def text(name: str) -> str:
    return unquoted(os.environ.get(name, ""))


def flag(name: str, *, default: bool) -> bool:
    value = text(name)
    if value and value.lower() not in _FLAGS:
        raise ConfigurationError(f"{name} is {value!r}; use true or false.")
    return _FLAGS.get(value.lower(), default)


def log_level() -> str:
    level = text("LOG_LEVEL") or "INFO"
    if level.upper() not in logging.getLevelNamesMapping():
        raise ConfigurationError(f"LOG_LEVEL is {level!r}; use DEBUG, INFO, WARNING or ERROR.")
    return level.upper()


def allowed_hosts() -> list[str]:
    """Loopback is always allowed, for health checks and `kubectl port-forward`."""
    hosts = []
    for entry in split_list(text("ALLOWED_HOSTS").lower()):
        found = _HOST.fullmatch(f"[{entry}]" if _BARE_IPV6.fullmatch(entry) else entry)
        if found is None:
            raise ConfigurationError(f"ALLOWED_HOSTS holds {entry!r}; list host names, with commas between them.")
        hosts.append(found["host"].replace("*.", "."))
    return list(dict.fromkeys([*hosts, *LOOPBACK]))
