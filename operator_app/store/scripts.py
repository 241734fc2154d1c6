"""Links the Lua in `lua/` into scripts that Redis can run.

Redis has no `require`, so each library that a script requires is put in front of it. A library is a file in
`lua/lib/`, or one of the few that are generated from declarations in Python: `keys`, `head`, `states` and `targets`.
"""

import hashlib
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from operator_app.store.entries import Head
from operator_app.store.records import STATES
from operator_app.store.schema import KEYS, Key
from operator_app.store.subscriptions import TARGETS

LUA = Path(__file__).with_name("lua")
_REQUIRE = re.compile(r"^local \w+ = require\('(\w+)'\)$", re.MULTILINE)
_KEY = re.compile(r"\bkeys\.(\w+)\(")
_POSITION = re.compile(r"@?user_script:(\d+)")
_PRELUDE = "local libraries = {}; local function require(name) return libraries[name] end"


@dataclass(frozen=True)
class Script:
    text: str
    sha: str
    origins: tuple[str, ...]  # For each line of the text, the file and line that it came from.

    def locate(self, error: str) -> str:
        """Redis's error, with its line numbers in the linked text replaced by those in the files."""
        return _POSITION.sub(lambda found: self.origins[int(found[1]) - 1], error)


@cache
def script(name: str) -> Script:
    file = f"{name}.lua"
    main = (LUA / file).read_text(encoding="utf-8")
    libraries = _read_libraries(main, {})
    used_keys = sorted({key for text in (main, *libraries.values()) for key in _KEY.findall(text)})
    generated = {"keys": _keys_library(used_keys), **_GENERATED}

    own = _numbered(file, main)
    # With a shebang, a full Redis refuses a script before it starts, never halfway through.
    lines = [own.pop(0) if main.startswith("#!") else (file, "#!lua"), (file, _PRELUDE)]
    for library, text in libraries.items():
        path = f"the generated library {library}" if library in generated else f"lib/{library}.lua"
        body = _numbered(path, generated.get(library, text))
        lines += [(path, f"libraries.{library} = (function()"), *body, (path, "end)()")]
    origins, texts = zip(*lines, *own, strict=True)
    whole = "\n".join(texts)
    return Script(whole, hashlib.sha1(whole.encode(), usedforsecurity=False).hexdigest(), origins)


def _read_libraries(text: str, found: dict[str, str]) -> dict[str, str]:
    """All that `text` requires, each after those that it requires itself. The generated ones are left empty."""
    for name in _REQUIRE.findall(text):
        if name not in found:
            is_generated = name == "keys" or name in _GENERATED
            library = "" if is_generated else (LUA / "lib" / f"{name}.lua").read_text(encoding="utf-8")
            _read_libraries(library, found)
            found[name] = library
    return found


def _numbered(path: str, text: str) -> list[tuple[str, str]]:
    return [(f"{path}:{number}", line) for number, line in enumerate(text.splitlines(), 1)]


def _keys_library(names: list[str]) -> str:
    """Only the keys that the script uses, since Redis builds each function anew on every call."""
    return "\n".join(["return {", *(_key_function(KEYS[name]) for name in names), "}"])


def _key_function(key: Key) -> str:
    start = {"prefix": "db.prefix", "format": "db.root", "epoch": "db.state_prefix"}[key.under]
    name = re.sub(r"\{(\w+)\}", r"' .. \1 .. '", f"'{key.pattern}'").removesuffix(" .. ''")
    return f"{key.name} = function({', '.join(['db', *key.parameters])}) return {start} .. {name} end,"


_HEAD_FIELDS = ", ".join(f"{field} = slots[{slot}]" for slot, field in enumerate(Head._fields, 1))
_GENERATED = {
    "head": f"return {{decode = function(text) local slots = cjson.decode(text) return {{{_HEAD_FIELDS}}} end}}",
    "states": f"return {{{', '.join(map(repr, STATES))}}}",
    "targets": f"return {{{', '.join(f'{name} = {letter!r}' for name, letter in TARGETS.items())}}}",
}
