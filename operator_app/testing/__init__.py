"""The testing kit. Its fixtures come from the pytest plugin `operator_app.testing.plugin`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from operator_app.testing.cluster import Cluster
    from operator_app.testing.round_trips import check_round_trip
    from operator_app.testing.settling import NotSettled

__all__ = ["Cluster", "NotSettled", "check_round_trip"]
_MODULES = {"Cluster": "cluster", "NotSettled": "settling", "check_round_trip": "round_trips"}


def __getattr__(name: str) -> Any:
    # Imported late, since pytest loads the plugin for every run, whether or not a test uses it.
    if name in __all__:
        return getattr(import_module(f"operator_app.testing.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'operator_app.testing' has no attribute {name!r}")
