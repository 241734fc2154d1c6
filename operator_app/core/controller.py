"""A controller: one primary kind, what it depends on, and the author's functions."""

import math
import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, TypeAlias, TypeVar, get_args, get_origin

from operator_app.core import names
from operator_app.core.errors import ConfigurationError, declaring
from operator_app.core.kind import Kind, OnDemand, unwrapped
from operator_app.core.releases import Prune, Rollout
from operator_app.core.rows import ROW, Rows
from operator_app.core.selectors import Selector, SelectorLike, parse_selector
from operator_app.core.signals import rows_declared
from operator_app.core.sources import External
from operator_app.core.values import check_function, check_name, seconds

Handler: TypeAlias = Callable[[Any, Any], Awaitable[None] | None]
_H = TypeVar("_H", bound=Handler)
_MISSING: Any = object()

# Every controller declared in this process, by name.
declared: dict[str, "Controller"] = {}


@dataclass(frozen=True)
class LeakyBucket:
    """One primary may run `burst` times at once, then `per_second` times a second."""

    burst: int = 10
    per_second: float = 1.0

    def __post_init__(self) -> None:
        if type(self.burst) is not int or self.burst < 1:
            raise ConfigurationError(f"LeakyBucket: burst must be a whole number from 1, not {self.burst!r}.")
        if type(self.per_second) not in (int, float) or not 0 < self.per_second < math.inf:
            raise ConfigurationError(f"LeakyBucket: per_second must be above 0, not {self.per_second!r}.")


@dataclass(frozen=True)
class Dependency:
    """A source as one controller uses it."""

    name: str
    target: Kind | External | Rows
    primary: bool = False
    owned: bool = False
    used: bool = False
    on_demand: bool = False


class Controller:
    """Runs `reconcile` for each object or row of `kind` whenever it, a child, or something it read changes.

    `owns` lists the kinds it creates, reads and prunes; `uses`, the kinds and external sources it reads or
    patches. `status` says whether it writes the primary's status: by default, for custom resources only.
    `namespaces` is a label selector on Namespaces: namespaced kinds are watched only in those that match.
    `plannable` is your word that the function has no effect outside `ctx` while `ctx.dry_run` is true.
    `release_finalizers` are a predecessor's. They are removed from its primaries, after `cleanup` if that is due.
    """

    def __init__(
        self,
        name: str,
        kind: Kind | Rows,
        *,
        owns: Iterable[Kind | OnDemand] = (),
        uses: Iterable[Kind | OnDemand | External] = (),
        namespaces: SelectorLike = None,
        rate_limit: LeakyBucket = LeakyBucket(),
        resync: float | timedelta | None = 36000,
        timeout: float | timedelta = 120,
        status: bool | None = None,
        prune: Prune = Prune(),  # noqa: B008 (it is frozen)
        rollout: Rollout | None = None,
        plannable: bool = False,
        release_finalizers: Iterable[str] = (),
    ) -> None:
        with declaring(f"Controller {name!r}"):
            check_name(name, "a controller")
            if name in declared:
                raise ValueError("this name is declared twice; give each controller its own.")
            if not isinstance(kind, Kind | Rows):
                raise ValueError(f"its kind must be a Kind(api_version, kind) or Rows(Model), not {kind!r}.")
            if isinstance(kind, Kind) and kind.only:
                raise ValueError("its own kind cannot have only=, since a run needs its whole primary; remove that.")
            if not isinstance(rate_limit, LeakyBucket):
                raise ValueError(f"rate_limit must be a LeakyBucket, not {rate_limit!r}.")
            if status not in (None, True, False):
                raise ValueError(f"status must be True, False or None, not {status!r}.")
            if not isinstance(prune, Prune):
                raise ValueError(f"prune must be a Prune, not {prune!r}.")
            if not isinstance(rollout, Rollout | None):
                raise ValueError(f"rollout must be a Rollout or None, not {rollout!r}.")
            if not isinstance(plannable, bool):
                raise ValueError(f"plannable must be True or False, not {plannable!r}.")
            self.namespaces = namespace_selector(namespaces)
            self.release_finalizers = _inherited_finalizers(release_finalizers, name)
            self.resync = None if resync is None else seconds(resync, "resync")
            self.timeout = seconds(timeout, "timeout")
            self._dependencies = _dependencies(kind, owns, uses)
            _check_external_names(self._dependencies)
            if isinstance(kind, Rows):
                _check_rows(kind, status, self.release_finalizers)
        self.name = name
        self.kind = kind if isinstance(kind, Kind) else ROW
        self.rows = kind if isinstance(kind, Rows) else None
        self.rate_limit = rate_limit
        self.status = status
        self.prune = prune
        self.rollout = rollout
        self.plannable = plannable
        self._handlers: dict[str, Handler] = {}
        declared[name] = self
        if self.rows:
            rows_declared.send(Controller, controller=self)

    def reconcile(self, function: _H = _MISSING) -> _H:
        """Register `(obj, ctx) -> None`. When it returns, children that it no longer applies are pruned."""
        return self._register("reconcile", function)

    def cleanup(self, function: _H = _MISSING) -> _H:
        """Register `(obj, ctx) -> None` for deletion. A finalizer holds the object until it returns."""
        return self._register("cleanup", function)

    def _register(self, role: str, function: _H) -> _H:
        with declaring(f"Controller {self.name!r}"):
            if function is _MISSING:
                raise ValueError(f"write its @{role} decorator with no parentheses.")
            if role in self._handlers:
                raise ValueError(f"it has two {role} functions; keep one and call the other from it.")
            check_function(function, role, ("obj", "ctx"))
            _check_context_type(function, role, self.kind)
        self._handlers[role] = function
        return function

    def __repr__(self) -> str:
        return f"Controller({self.name!r}, {self.rows or self.kind!r})"


def dependencies(controller: Controller) -> tuple[Dependency, ...]:
    """Its sources, the primary one first."""
    return controller._dependencies


def handler(controller: Controller, role: str) -> Handler | None:
    return controller._handlers.get(role)


def _check_context_type(function: Handler, role: str, kind: Kind) -> None:
    """A type checker believes `Context[Spec, Status]`, and cannot compare it with the Kind."""
    hints = getattr(function, "__annotations__", {}).values()
    context = next((one for one in hints if getattr(get_origin(one), "__name__", "") == "Context"), None)
    for part, named, model in zip(("spec", "status"), get_args(context), (kind.spec, kind.status), strict=False):
        if hasattr(named, "model_validate") and not (model and issubclass(model, named)):
            raise ValueError(
                f"{role} expects the {part} {named.__name__}, and {kind.kind} has {model and model.__name__}; "
                f"give its Kind {part}={named.__name__}, or correct the annotation."
            )


def namespace_selector(written: Any) -> Selector:
    if isinstance(written, list | tuple | set):
        raise ValueError(
            "namespaces must be a label selector such as 'team=a'; to list names, set OPERATOR_NAMESPACES."
        )
    selector = parse_selector(written)
    if written is not None and not selector:
        raise ValueError("namespaces is an empty selector; write one such as 'team=a', or None for all.")
    return selector


def _inherited_finalizers(written: Any, controller: str) -> tuple[str, ...]:
    if isinstance(written, str) or not isinstance(written, Iterable):
        raise ValueError(f"release_finalizers must be a list; write release_finalizers=[{written!r}].")
    for name in (finalizers := tuple(written)):
        if not isinstance(name, str) or not re.fullmatch(r"(?:[-a-z0-9.]+/)?[-\w.]+", name, re.ASCII):
            raise ValueError(f"{name!r} in release_finalizers is not a finalizer's name; copy it from the object.")
        if name in ("orphan", "foregroundDeletion", names.finalizer(controller)):
            raise ValueError(f"{name} in release_finalizers is not a predecessor's, and is still needed; remove it.")
    return finalizers


def _dependencies(primary: Kind | Rows, owns: Any, uses: Any) -> tuple[Dependency, ...]:
    listed: dict[str, Dependency] = {}
    for role, entries in (("owns", owns), ("uses", uses)):
        if isinstance(entries, str) or not isinstance(entries, Iterable):
            raise ValueError(f"{role} must be a list; write {role}=[{entries!r}].")
        for entry in entries:
            target = unwrapped(entry)
            if isinstance(target, External) and role == "owns":
                raise ValueError(f"{target!r} cannot be owned; move it to uses.")
            if isinstance(target, Rows):
                raise ValueError(
                    f"{target!r} can only be a controller's kind; read other rows through a Polling source."
                )
            if not isinstance(target, Kind | External):
                raise ValueError(f"{role} holds {entry!r}; wrap a type in Kind(api_version, kind).")
            if isinstance(target, Kind) and role == "owns":
                _check_ownable(target)
            if isinstance(target, External) and target.name == primary.name:
                raise ValueError(f"{target!r} has the name of its primary kind; rename the source.")
            if target.name in listed:
                raise ValueError(f"{target.name} is listed twice; name it once, in owns or in uses.")
            listed[target.name] = Dependency(
                target.name, target, owned=role == "owns", used=role == "uses", on_demand=target is not entry
            )
    first = Dependency(primary.name, primary, primary=True)
    if again := listed.pop(primary.name, None):
        if again.target == primary:
            first = replace(first, owned=again.owned, used=again.used)
        else:
            # Another selector needs a watch, and so a switch, of its own.
            listed[primary.name] = replace(again, name=f"{primary.name}.secondary")
    return (first, *listed.values())


def _check_rows(rows: Rows, status: bool | None, release_finalizers: tuple[str, ...]) -> None:
    if status is not None:
        raise ValueError("status= is for Kubernetes objects; name a JSON field in Rows(..., status=) instead.")
    if release_finalizers:
        raise ValueError("a row has no finalizers; remove release_finalizers.")
    if rows.status in status_fields(rows):
        raise ValueError(f"another controller writes {rows.name}.{rows.status}; give each a JSON field of its own.")


def status_fields(rows: Rows) -> set[str]:
    """The fields of that table to which controllers write a status."""
    others = (one.rows for one in declared.values() if one.rows)
    table = rows.model._meta.concrete_model
    return {one.status for one in others if one.status and one.model._meta.concrete_model is table}


def _check_ownable(kind: Kind) -> None:
    if kind.fields:
        raise ValueError(
            f"{kind.name} in owns cannot have fields=, since a child that left them would read as absent; "
            "remove that, or narrow it with selector=."
        )
    if kind.only:
        raise ValueError(
            f"{kind.name} in owns cannot have only=, since drift can be in any field; remove that, or move it to uses."
        )


def _check_external_names(new: tuple[Dependency, ...]) -> None:
    known = {
        dependency.name: dependency.target
        for controller in declared.values()
        for dependency in dependencies(controller)
        if isinstance(dependency.target, External)
    }
    for dependency in new:
        target = dependency.target
        if isinstance(target, External) and known.get(target.name, target) is not target:
            raise ValueError(f"two sources are named {target.name!r}; share one object or rename one.")
