"""One request to a hook: the author's part of it, and its answer."""

import inspect
from collections.abc import Callable
from typing import Any

from operator_app.common.event_loop import AsyncCall
from operator_app.core.hooks import Hook
from operator_app.core.values import Manifest
from operator_app.reconcile.redaction import Redactor


class Malformed(Exception):
    """The body is not a review for this hook."""


class Review:
    """A subclass raises `Malformed` as it is made. `run` has a thread of its own, and may never end."""

    def __init__(self, hook: Hook, body: Any, kind: str) -> None:
        asked = body.get("request") if isinstance(body, dict) else None
        if not isinstance(asked, dict) or not isinstance(asked.get("uid"), str) or body.get("kind", kind) != kind:
            raise Malformed(f"The body must be a {kind} whose request has a uid.")
        self.hook = hook
        self.asked: Manifest = asked
        self.title = ""  # Which request it is, for people.
        self.timeout = 0.0
        self.is_off = False  # It is answered without being run.
        self.redact = Redactor()
        self.async_call: AsyncCall | None = None

    def run(self) -> None:
        raise NotImplementedError

    def answer(self, error: BaseException | None) -> Manifest:
        """`error` is what `run` has raised, or its timeout."""
        raise NotImplementedError

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        value = function(*arguments)
        if inspect.isawaitable(value):
            self.async_call = AsyncCall(value)
            value, self.async_call = self.async_call.wait(), None
        return value


def is_object(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("metadata", {}), dict)


def name_of(obj: Manifest) -> str:
    metadata = obj.get("metadata", {})
    name = metadata.get("name") or f"{metadata.get('generateName', '')}*"
    return f"{metadata.get('namespace') or ''}/{name}".lstrip("/")
