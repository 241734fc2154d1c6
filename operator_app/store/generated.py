"""The Lua libraries that are made from declarations in Python, so that both languages share one declaration."""

import re
from collections.abc import Iterable
from dataclasses import fields

from operator_app.store.entries import Head
from operator_app.store.records import STATES
from operator_app.store.schema import KEYS, Key
from operator_app.store.sources import ScopeState, SourceState
from operator_app.store.subscriptions import TARGETS


def _key_function(key: Key) -> str:
    start = {"prefix": "db.prefix", "format": "db.root", "epoch": "db.state_prefix"}[key.under]
    name = re.sub(r"\{(\w+)\}", r"' .. \1 .. '", f"'{key.pattern}'").removesuffix(" .. ''")
    return f"function M.{key.name}({', '.join(['db', *key.parameters])})\n  return {start} .. {name}\nend"


def _or_default(field: str) -> str:
    """For any other type, nil does as well."""
    default = Head._field_defaults.get(field)
    return f" or {default!r}" if type(default) in (str, int) else ""


def _head_decoder() -> str:
    slots = ", ".join(f"{field} = slots[{slot}]{_or_default(field)}" for slot, field in enumerate(Head._fields, 1))
    return f"function M.decode(text)\n  local slots = cjson.decode(text)\n  return {{{slots}}}\nend"


def _list_function(name: str, items: Iterable[str]) -> str:
    return f"function M.{name}()\n  return {{{', '.join(map(repr, items))}}}\nend"


def _source_fields() -> str:
    """Those of a scope, and those that need no namespace."""
    scoped = [field.name for field in fields(ScopeState)]
    own = [field.name for field in fields(SourceState) if field.name != "by_scope"]
    return f"{_list_function('scoped', scoped)}\n{_list_function('unscoped', [*own, *(f'{one}:' for one in scoped)])}"


LIBRARIES = {
    "keys": "\n".join(map(_key_function, KEYS.values())),
    "head": _head_decoder(),
    "states": _list_function("all", STATES),
    "source_fields": _source_fields(),
    "targets": "\n".join(f"M.{name} = {letter!r}" for name, letter in TARGETS.items()),
}
