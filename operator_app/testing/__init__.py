"""The testing kit. Its fixtures come from the pytest plugin `operator_app.testing.plugin`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from operator_app.testing.cluster import Cluster
    from operator_app.testing.settling import NotSettled

__all__ = ["Cluster", "NotSettled"]


def __getattr__(name: str) -> Any:
    # Imported late, since pytest loads the plugin for every run, whether or not a test uses it.
    if name in __all__:
        return getattr(import_module("operator_app.testing.cluster"), name)
    raise AttributeError(f"module 'operator_app.testing' has no attribute {name!r}")
