"""The JSON patch that turns one document into another, and touches nothing else."""

from collections.abc import Iterator
from typing import Any

from operator_app.core.values import Manifest
from operator_app.reconcile.documents import is_same


def json_patch(before: Any, after: Any, path: str = "") -> Iterator[Manifest]:
    if is_same(before, after):
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            inner = f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
            if key not in after:
                yield {"op": "remove", "path": inner}
            elif key not in before:
                yield {"op": "add", "path": inner, "value": after[key]}
            else:
                yield from json_patch(before[key], after[key], inner)
    elif isinstance(before, list) and isinstance(after, list):
        yield from _of_lists(before, after, path)
    else:
        yield {"op": "replace", "path": path, "value": after}


def _of_lists(before: list[Any], after: list[Any], path: str) -> Iterator[Manifest]:
    # The common end is left out, so that an item which is inserted does not make all that follow it differ.
    old, new = len(before), len(after)
    while old and new and is_same(before[old - 1], after[new - 1]):
        old, new = old - 1, new - 1
    for index in range(min(old, new)):
        yield from json_patch(before[index], after[index], f"{path}/{index}")
    yield from ({"op": "remove", "path": f"{path}/{new}"} for _ in range(new, old))
    yield from ({"op": "add", "path": f"{path}/{index}", "value": after[index]} for index in range(old, new))
