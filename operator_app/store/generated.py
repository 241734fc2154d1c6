"""The Lua libraries that are made from declarations in Python, so that both languages share one declaration."""

import re

from operator_app.store.entries import Head
from operator_app.store.records import STATES
from operator_app.store.schema import KEYS, Key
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
    fields = ", ".join(f"{field} = slots[{slot}]{_or_default(field)}" for slot, field in enumerate(Head._fields, 1))
    return f"function M.decode(text)\n  local slots = cjson.decode(text)\n  return {{{fields}}}\nend"


LIBRARIES = {
    "keys": "\n".join(map(_key_function, KEYS.values())),
    "head": _head_decoder(),
    "states": f"function M.all()\n  return {{{', '.join(map(repr, STATES))}}}\nend",
    "targets": "\n".join(f"M.{name} = {letter!r}" for name, letter in TARGETS.items()),
}
