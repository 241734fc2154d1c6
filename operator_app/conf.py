"""The settings: `OPERATOR = {...}` in the Django project, else the environment, else a default."""

import difflib
import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings as django_settings

from operator_app.core.errors import ConfigurationError
from operator_app.core.values import NAMESPACE_NAME

_UNPREFIXED = ("KUBECONFIG", "REDIS_URL")


@dataclass(frozen=True)
class Settings:
    kubeconfig: str | None = None
    redis_url: str = "redis://127.0.0.1:6379/0"
    sentinel_master: str = "mymaster"
    prefix: str = "operator"
    modules: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    api_qps: float | None = None
    revision: str | None = None
    queue: str = "operator"
    page_size: int = 500
    probe_address: tuple[str, int] | None = None
    log_format: str = "text"
    hold_prunes: bool = True
    timeouts: bool = True
    webhook_address: tuple[str, int] = ("127.0.0.1", 9443)
    webhook_url: str | None = None
    webhook_service: tuple[str, str] | None = None  # Namespace and name.
    webhook_name: str | None = None
    webhook_cert_dir: str | None = None
    webhook_ca_lifetime: float = 365 * 86400


def load_settings() -> Settings:
    """The project's. Entry points read them once, and everything else gets them from a Manager."""
    return read_settings(getattr(django_settings, "OPERATOR", {}), os.environ)


def read_settings(project: Mapping[str, Any], environment: Mapping[str, str]) -> Settings:
    if not isinstance(project, Mapping):
        raise ConfigurationError(f"The OPERATOR setting must be a dict, not {project!r}.")
    keys = [field.name.upper() for field in fields(Settings)]
    given = {str(key).removeprefix("OPERATOR_"): value for key, value in project.items()}
    for key in given.keys() - set(keys):
        hint = " or ".join(difflib.get_close_matches(key.upper(), keys, n=1)) or f"one of {', '.join(keys)}"
        raise ConfigurationError(f"The OPERATOR setting has an unknown key {key!r}; use {hint}.")
    values = {}
    for key in keys:
        variable = key if key in _UNPREFIXED else f"OPERATOR_{key}"
        value = given.get(key, environment.get(variable))
        if isinstance(value, str):
            value = unquoted(value)
        if value is None or value == "":
            continue
        try:
            values[key.lower()] = _READERS.get(key, str)(value)
        except (TypeError, ValueError) as error:
            name = f"OPERATOR[{key!r}]" if key in given else variable
            raise ConfigurationError(f"{name} {error}.") from None
    if "webhook_url" in values and "webhook_service" in values:
        raise ConfigurationError("OPERATOR_WEBHOOK_URL and OPERATOR_WEBHOOK_SERVICE are both set; remove one.")
    return Settings(**values)


def local_webhook_settings(port: int) -> dict[str, str]:
    """For a sandbox, in place of whatever the project has for its real cluster."""
    where = {"WEBHOOK_ADDRESS": f"127.0.0.1:{port}", "WEBHOOK_URL": f"https://127.0.0.1:{port}"}
    return where | {"WEBHOOK_SERVICE": "", "WEBHOOK_CERT_DIR": ""}


def unquoted(text: str) -> str:
    """A value without the spaces, line ending, byte-order mark or quotes that an env file left around it."""
    text = text.removeprefix("\ufeff").strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def split_list(value: Any) -> tuple[str, ...]:
    """A list as people type it: with spaces, repeats and trailing commas."""
    if not isinstance(value, str | list | tuple | set):
        raise ValueError(f"must be a list or comma-separated text, not {value!r}")
    words = re.split(r"[,\s]+", value) if isinstance(value, str) else [str(word).strip() for word in value]
    return tuple(dict.fromkeys(word for word in words if word))


def _modules(value: Any) -> tuple[str, ...]:
    modules = split_list(value)
    for module in modules:
        if module.endswith(".py") or not all(part.isidentifier() for part in module.split(".")):
            raise ValueError(f"holds {module!r}, which is not a module name; write it as in an import")
    return modules


def _namespaces(value: Any) -> tuple[str, ...]:
    namespaces = split_list(value)
    for namespace in namespaces:
        if not NAMESPACE_NAME.fullmatch(namespace):
            raise ValueError(f"holds {namespace!r}, which is not a namespace name; leave it empty for all")
    return tuple(sorted(namespaces))


def _number(convert: Callable[[Any], float], least: int, fix: str) -> Callable[[Any], float]:
    def read(value: Any) -> float:
        try:
            number = convert(value)
        except (TypeError, ValueError):
            number = math.nan
        if not least <= number < math.inf:
            raise ValueError(f"is {value!r}; {fix}")
        return number

    return read


def _matching(pattern: str, fix: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if not re.fullmatch(pattern, str(value)):
            raise ValueError(f"is {value!r}; {fix}")
        return str(value)

    return read


def _flag(value: Any) -> bool:
    return _matching("true|false", "use true or false")(str(value).lower()) == "true"


def _redis_url(value: Any) -> str:
    # The value is not repeated, since it may hold a password.
    if not re.match(r"(redis|rediss|unix|sentinel)://", str(value)):
        raise ValueError("must start with redis://, rediss://, unix:// or sentinel://")
    if not str(value).startswith("unix:") and not all(map(_is_server_url, str(value).strip(";").split(";"))):
        raise ValueError("is malformed; write redis://:PASSWORD@HOST:PORT/NUMBER, with the password percent-encoded")
    return str(value)


def _is_server_url(url: str) -> bool:
    try:
        parts = urlsplit(url.strip())
        return parts.port != 0 and not parts.fragment and bool(re.fullmatch(r"/?\d*/?", parts.path))
    except ValueError:
        return False


def _address(value: Any) -> tuple[str, int]:
    host, _, port = str(value).rpartition(":")
    if not port.isdecimal() or not 0 < int(port) < 65536:
        raise ValueError(f"is {value!r}; give a port, or HOST:PORT")
    return host or "127.0.0.1", int(port)


def _webhook_url(value: Any) -> str:
    parts = urlsplit(url := str(value).rstrip("/"))
    if url != f"https://{parts.netloc}" or not (parts.hostname and _is_server_url(url)) or "@" in url:
        raise ValueError("must be like https://HOST:PORT, with no path, query or login")
    return url


def _service(value: Any) -> tuple[str, str]:
    label = NAMESPACE_NAME.pattern
    namespace, name = _matching(f"{label}/{label}", "write it as NAMESPACE/NAME")(value).split("/")
    return namespace, name


_READERS: dict[str, Callable[[Any], Any]] = {
    "REDIS_URL": _redis_url,
    "PREFIX": _matching(r"[-\w.]{1,100}", "use letters, digits, '-', '_' and '.'"),
    "MODULES": _modules,
    "NAMESPACES": _namespaces,
    "API_QPS": _number(float, 0, "give a number of requests a second, or 0 for no limit"),
    "PAGE_SIZE": _number(int, 1, "give a whole number of objects, from 1"),
    "PROBE_ADDRESS": _address,
    "HOLD_PRUNES": _flag,
    "TIMEOUTS": _flag,
    "WEBHOOK_ADDRESS": _address,
    "WEBHOOK_URL": _webhook_url,
    "WEBHOOK_SERVICE": _service,
    "WEBHOOK_NAME": _matching(
        r"(?=.{1,200}$)[a-z0-9]+((-+|\.)[a-z0-9]+)*", "use lower-case letters, digits, '-' and '.'"
    ),
    "WEBHOOK_CA_LIFETIME": _number(float, 10, "give a number of seconds, from 10"),
    "LOG_FORMAT": lambda value: _matching("text|json", "use text or json")(str(value).lower()),
}
