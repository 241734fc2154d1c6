"""An admission: the author's functions that may change or refuse an object before it is stored."""

import re
from collections.abc import Awaitable, Callable, Iterable
from datetime import timedelta
from typing import Any, TypeAlias, TypeVar

from operator_app.core.controller import namespace_selector
from operator_app.core.errors import declaring
from operator_app.core.kind import Kind, OnDemand, unwrapped
from operator_app.core.selectors import SelectorLike
from operator_app.core.sources import External
from operator_app.core.values import Manifest, check_function, check_name, seconds

Function: TypeAlias = Callable[[Manifest, Any], Awaitable[None] | None]
_F = TypeVar("_F", bound=Function)
_MISSING: Any = object()

OPERATIONS = ("CREATE", "UPDATE", "DELETE")
MAX_TIMEOUT = 29  # The API server waits 30 s at most, and our answer has to come first.

# Every admission declared in this process, by name.
declared: dict[str, "Admission"] = {}


class Admission:
    """Guards the objects of `kind` that its selectors match. If the kind has a `spec` model, that validates too.

    `uses` lists what the functions read. `namespaces` is a label selector on Namespaces.
    With `fail_open`, a request goes through when a function fails or no webhook server answers.
    """

    def __init__(
        self,
        name: str,
        kind: Kind,
        *,
        operations: Iterable[str] = ("CREATE", "UPDATE"),
        uses: Iterable[Kind | OnDemand | External] = (),
        namespaces: SelectorLike = None,
        fail_open: bool = False,
        timeout: float | timedelta = 5,
    ) -> None:
        with declaring(f"Admission {name!r}"):
            check_name(name, "an admission")
            if other := next((one for one in declared if slug(one) == slug(name)), None):
                raise ValueError(f"{other!r} is declared already; give each admission its own name.")
            if not isinstance(kind, Kind):
                raise ValueError(f"its kind must be a Kind(api_version, kind), not {kind!r}.")
            if not isinstance(fail_open, bool):
                raise ValueError(f"fail_open must be True or False, not {fail_open!r}.")
            self.operations = _operations(operations)
            self.uses = _uses(uses)
            self.namespaces = namespace_selector(namespaces)
            if any(one.operator in ("<", ">") for one in (self.namespaces & kind.selector).requirements):
                raise ValueError("Kubernetes cannot select with < or > for a webhook; compare in your function.")
            self.timeout = seconds(timeout, "timeout")
            if self.timeout > MAX_TIMEOUT:
                raise ValueError(f"timeout can be {MAX_TIMEOUT} s at most, since the API server waits no longer.")
        self.name = name
        self.kind = kind
        self.fail_open = fail_open
        self._functions: dict[str, list[Function]] = {"mutate": [], "validate": []}
        declared[name] = self

    def mutate(self, function: _F = _MISSING) -> _F:
        """Register `(obj, request) -> None`, which edits `obj` in place. Several run in the order of the code."""
        return self._register("mutate", function)

    def validate(self, function: _F = _MISSING) -> _F:
        """Register `(obj, request) -> None`, which raises `Deny` to refuse. It sees what all mutators have made."""
        return self._register("validate", function)

    def _register(self, role: str, function: _F) -> _F:
        with declaring(f"Admission {self.name!r}"):
            if function is _MISSING:
                raise ValueError(f"write its @{role} decorator with no parentheses.")
            if role == "mutate" and self.operations == ("DELETE",):
                raise ValueError("a DELETE has no object to change; use @validate, or add an operation.")
            check_function(function, role, ("obj", "request"))
        self._functions[role].append(function)
        return function

    def __repr__(self) -> str:
        return f"Admission({self.name!r}, {self.kind!r})"


def functions(admission: Admission, role: str) -> list[Function]:
    return admission._functions[role]


def slug(name: str) -> str:
    """As a DNS label, which is what Kubernetes takes in a webhook's name and path."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")


def _operations(written: Any) -> tuple[str, ...]:
    if not isinstance(written, list | tuple | set) or not written or not all(one in OPERATIONS for one in written):
        raise ValueError(f"operations must be a list of some of {', '.join(OPERATIONS)}, not {written!r}.")
    return tuple(one for one in OPERATIONS if one in written)


def _uses(written: Any) -> dict[str, Kind | OnDemand | External]:
    """By the name of the kind or source."""
    if isinstance(written, str) or not isinstance(written, Iterable):
        raise ValueError(f"uses must be a list; write uses=[{written!r}].")
    found: dict[str, Kind | OnDemand | External] = {}
    for entry in written:
        target = unwrapped(entry)
        if not isinstance(target, Kind | External):
            raise ValueError(f"uses holds {entry!r}; wrap a type in Kind(api_version, kind).")
        if target.name in found:
            raise ValueError(f"{target.name} is listed twice in uses; name it once.")
        found[target.name] = entry
    return found
