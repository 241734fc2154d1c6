"""Links the Lua in `lua/` into scripts that Redis can run.

Redis has no `require`, so the libraries that a script requires are put in front of it. A library is a file in
`lua/lib/`, or one of those that `generated.py` makes from declarations in Python.

Redis builds every function of a script anew on each call, which can cost more than the call's own work. So the linker
leaves out the functions that the script never reaches. For that it relies on this layout of a library:

    local other = require('other')
    local M = {}
    function M.name(...)          -- or `local function name(...)`, at the start of a line
    end                           -- likewise
    return M
"""

import hashlib
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from operator_app.store.generated import LIBRARIES

LUA = Path(__file__).with_name("lua")
_REQUIRE = re.compile(r"local (\w+) = require\('\1'\)")
_FUNCTION = re.compile(r"(?:local )?function ([\w.]+)\(")
_NAME = re.compile(r"\w+(?:\.\w+)?")
_POSITION = re.compile(r"@?user_script:(\d+)")


class _Line(NamedTuple):
    origin: str  # File and line.
    text: str
    library: str = ""
    function: str | None = None  # The library's function that it is part of: `library.name`, or a local name.


class Script(NamedTuple):
    text: str
    sha: str


@cache
def script(name: str) -> Script:
    text = "\n".join(line.text for line in _link(name))
    return Script(text, hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest())


def locate(name: str, error: str) -> str:
    """Redis's error, with the line numbers of the linked script replaced by files and their lines."""
    return _POSITION.sub(lambda found: _link(name)[int(found[1]) - 1].origin, error)


def _link(name: str) -> list[_Line]:
    file = f"{name}.lua"
    libraries: dict[str, list[_Line]] = {}
    main = _read(file, (LUA / file).read_text(encoding="utf-8"), libraries)
    # With a shebang, a full Redis refuses a script before it starts, never halfway through.
    lines = [main.pop(0) if main[0].text.startswith("#!") else _Line(file, "#!lua")]
    reached = _reached([*main, *(line for library in libraries.values() for line in library)])
    for library, own in libraries.items():
        kept = [line for line in own if line.function is None or line.function in reached]
        # Naming the fields at once saves growing the table.
        exported = {line.function.partition(".")[2] for line in kept if line.function} - {""}
        fields = ", ".join(f"{field} = false" for field in sorted(exported))
        lines.append(_Line(library, f"local {library} = {{{fields}}} do local M = {library}"))
        lines += [*kept, _Line(library, "end")]
    return [*lines, *main]


def _read(file: str, text: str, libraries: dict[str, list[_Line]]) -> list[_Line]:
    """A file's lines. Each library that it requires is added to `libraries`, after those that it requires itself."""
    lines = []
    for number, line in enumerate(text.splitlines(), 1):
        if not (required := _REQUIRE.fullmatch(line)):
            lines.append(_Line(f"{file}:{number}", line))
        elif required[1] not in libraries:
            libraries[required[1]] = _read_library(required[1], libraries)
    return lines


def _read_library(name: str, libraries: dict[str, list[_Line]]) -> list[_Line]:
    file = f"{name} (generated)" if name in LIBRARIES else f"lib/{name}.lua"
    source = LIBRARIES.get(name) or (LUA / file).read_text(encoding="utf-8")
    lines, function = [], None
    for line in _read(file, source, libraries):
        if start := _FUNCTION.match(line.text):
            assert function is None and not line.text.endswith("end"), f"{line.origin}: put `end` on its own line."
            function = start[1].replace("M.", f"{name}.")
        if line.text not in ("local M = {}", "return M") and not line.text.lstrip().startswith("--"):
            lines.append(line._replace(library=name, function=function))
        if line.text == "end":
            function = None
    return lines


def _reached(lines: list[_Line]) -> set[str]:
    """The names that are used outside the libraries' functions, or in a function that is itself reached."""
    used_by: dict[str | None, set[str]] = defaultdict(set)
    for line in lines:
        used_by[line.function].update(_NAME.findall(line.text.replace("M.", f"{line.library}.")))
    reached: set[str] = set()
    found = used_by[None]
    while found:
        reached |= found
        found = {name for function in found for name in used_by[function]} - reached
    return reached
