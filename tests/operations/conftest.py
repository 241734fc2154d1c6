from tests.support.console import rig, web

__all__ = ["rig", "web"]
