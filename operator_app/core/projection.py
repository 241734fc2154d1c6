"""`Kind(only=...)`: the part of an object that is cached, handed out and watched for changes."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from operator_app.core.values import Manifest

# Dotted paths, in order. None at all stands for the whole object.
Paths: TypeAlias = tuple[str, ...]

IDENTITY = ("metadata.name", "metadata.namespace", "metadata.uid")
_PATH = re.compile(r"[^\s.\[\]*$]+(?:\.[^\s.\[\]*]+)*")
_VERSION = "metadata.resourceVersion"


def parse_only(only: Any) -> Paths:
    """An empty list asks for the identity alone."""
    if only is None:
        return ()
    if isinstance(only, str) or not isinstance(only, Iterable):
        raise ValueError(f"only must be a list of paths; write only=[{only!r}].")
    paths = set()
    for written in only:
        if not isinstance(written, str) or not _PATH.fullmatch(path := written.removeprefix(".")):
            raise ValueError(
                f"{written!r} in only is not a dotted path such as 'metadata.labels'; "
                "a path goes through a list with no index, as in 'spec.containers.image'."
            )
        if _is_under(path, "metadata.managedFields"):
            raise ValueError("only cannot name metadata.managedFields, which are never cached.")
        paths.add(path)
    return tuple(sorted(paths)) or IDENTITY[:1]


def has_label(paths: Paths, key: str) -> bool:
    return not paths or not {"metadata", "metadata.labels", f"metadata.labels.{key}"}.isdisjoint(paths)


def is_within(patch: Manifest, paths: Paths) -> bool:
    """Whether a merge patch touches nothing else."""
    return bool(_select(patch, paths) == patch)


def overlaps(paths: Paths, path: str) -> bool:
    """Whether any of what is at `path` is among them."""
    return any(_is_under(path, one) or _is_under(one, path) for one in paths)


def is_metadata_only(paths: Paths) -> bool:
    return bool(paths) and all(_is_under(path, "metadata") or path in ("apiVersion", "kind") for path in paths)


def project(obj: Manifest, paths: Paths) -> Manifest:
    """The result shares its parts with `obj`."""
    part: Manifest = _select(obj, ("apiVersion", "kind", *IDENTITY, *paths))
    # The version changes with every field, so "metadata" does not bring it along.
    hidden = ("managedFields",) if _VERSION in paths else ("managedFields", "resourceVersion")
    return part | {"metadata": {key: value for key, value in part["metadata"].items() if key not in hidden}}


def _select(value: Any, paths: Sequence[str]) -> Any:
    if isinstance(value, list):
        # An item with nothing to show keeps its place. Lists in lists are not entered, since they can nest without end.
        return [_select(item, paths) if isinstance(item, dict) else {} for item in value]
    selected = {}
    # A key is matched whole, because those of labels and of data have dots in them.
    for key, part in value.items() if isinstance(value, dict) else ():
        if key in paths:
            selected[key] = part
            continue
        prefix = f"{key}."
        below = [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
        if below and (found := _select(part, below)):
            selected[key] = found
    return selected


def _is_under(path: str, other: str) -> bool:
    return path == other or path.startswith(f"{other}.")
