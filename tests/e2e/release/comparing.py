"""Compares today's code with what was recorded of the release. Additions pass; removals and changes do not."""

from pathlib import Path

import yaml

RECORDED = Path(__file__).parent / "recorded"


def recorded(name):
    return yaml.safe_load((RECORDED / f"{name}.yaml").read_bytes())


def breaks(released, current, path=""):
    """One line for each thing that was lost or changed. A list called `needs` may shrink, and any other may grow."""
    if isinstance(released, dict) and isinstance(current, dict):
        return [
            line
            for key, part in released.items()
            for line in (breaks(part, current[key], f"{path} > {key}") if key in current else [f"{path} lost {key}"])
        ]
    if isinstance(released, list) and isinstance(current, list):
        if path.endswith(" > needs"):
            return [f"{path} gained {item}" for item in current if item not in released]
        return [f"{path} lost {item}" for item in released if item not in current]
    return [] if released == current else [f"{path} was {released!r}, and is {current!r}"]
