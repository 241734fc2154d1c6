"""A row's address: the `namespace/name` under which Redis and people know it."""

import re

from operator_app.core.digests import digest

_PLAIN = re.compile(r"\w[-\w.@+:]{0,199}")


def address_of(namespace: str, key: str) -> str:
    """A key that would not fit in a URL or a Redis index is shortened, and told from others by its digest."""
    return f"{namespace}/{key}" if _PLAIN.fullmatch(key) else _with_suffix(namespace, key, digest(key))


def spare_address(namespace: str, key: str, uid: str) -> str:
    """For a row that cannot have its own."""
    return _with_suffix(namespace, key, digest(uid)[:8])


def _with_suffix(namespace: str, key: str, suffix: str) -> str:
    readable = re.sub(r"\W+", "-", key[:100]).strip("-")
    return f"{namespace}/{readable or 'row'}~{suffix}"
