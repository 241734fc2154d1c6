"""A Kubernetes operator framework. The names exported here are the author's whole API."""

from typing import TYPE_CHECKING, Any

from operator_app.core.admission import Admission
from operator_app.core.controller import Controller, LeakyBucket
from operator_app.core.errors import ApiError, Conflict, Deny, NotFound, NotOwned, Skip, Terminal, Waiting
from operator_app.core.kind import Kind, OnDemand, Scale
from operator_app.core.releases import Prune, Rollout
from operator_app.core.rows import Rows
from operator_app.core.rules import Immutable, Rule
from operator_app.core.sources import Inbound, Polling, PollingEach
from operator_app.core.values import Manifest
from operator_app.core.versions import Version

if TYPE_CHECKING:
    from operator_app.reconcile.context import Context
    from operator_app.webhooks.request import AdmissionRequest

__all__ = [
    "Admission",
    "AdmissionRequest",
    "ApiError",
    "Conflict",
    "Context",
    "Controller",
    "Deny",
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
    "Rows",
    "Rule",
    "Scale",
    "Skip",
    "Terminal",
    "Version",
    "Waiting",
]


if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of this function's.

    def __getattr__(name: str) -> Any:
        # Imported late, so that a settings module or a small child process does not load the Redis client.
        if name == "Context":
            from operator_app.reconcile.context import Context

            return Context
        if name == "AdmissionRequest":
            from operator_app.webhooks.request import AdmissionRequest

            return AdmissionRequest
        raise AttributeError(f"module 'operator_app' has no attribute {name!r}")
