"""Loads the Lua in `lua/`. A line `--- uses a b` puts `lua/lib/a.lua` and `lua/lib/b.lua` before a script."""

import hashlib
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

LUA = Path(__file__).with_name("lua")
_USES = re.compile(r"^--- uses (.+)$", re.MULTILINE)


class Script(NamedTuple):
    text: str
    sha: str


@cache
def script(name: str) -> Script:
    text = (LUA / f"{name}.lua").read_text(encoding="utf-8")
    # With a shebang, a full Redis refuses a script before it starts, never halfway through.
    shebang = "#!lua"
    if text.startswith(shebang):
        shebang, _, text = text.partition("\n")
    whole = "\n".join([shebang, *_libraries(text, {}).values(), text])
    return Script(whole, hashlib.sha1(whole.encode(), usedforsecurity=False).hexdigest())


def _libraries(text: str, found: dict[str, str]) -> dict[str, str]:
    for name in " ".join(_USES.findall(text)).split():
        if name not in found:
            library = (LUA / "lib" / f"{name}.lua").read_text(encoding="utf-8")
            _libraries(library, found)
            found[name] = library
    return found
