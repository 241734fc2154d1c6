"""A Kubernetes operator framework. The names exported here are the author's whole API."""

from typing import TYPE_CHECKING, Any

from operator_app.core.controller import Controller, LeakyBucket
from operator_app.core.errors import ApiError, Conflict, NotFound, NotOwned, Skip, Terminal, Waiting
from operator_app.core.kind import Kind, OnDemand, Scale
from operator_app.core.releases import Prune, Rollout
from operator_app.core.rules import Immutable, Rule
from operator_app.core.sources import Inbound, Polling, PollingEach
from operator_app.core.values import Manifest

if TYPE_CHECKING:
    from operator_app.reconcile.context import Context

__all__ = [
    "ApiError",
    "Conflict",
    "Context",
    "Controller",
    "Immutable",
    "Inbound",
    "Kind",
    "LeakyBucket",
    "Manifest",
    "NotFound",
    "NotOwned",
    "OnDemand",
    "Polling",
    "PollingEach",
    "Prune",
    "Rollout",
    "Rule",
    "Scale",
    "Skip",
    "Terminal",
    "Waiting",
]


if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of this function's.

    def __getattr__(name: str) -> Any:
        # Imported late, so that a settings module or a small child process does not load the Redis client.
        if name == "Context":
            from operator_app.reconcile.context import Context

            return Context
        raise AttributeError(f"module 'operator_app' has no attribute {name!r}")
