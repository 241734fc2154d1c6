"""Which primaries a planned write would wake: the object itself, its owner, and those that have read it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from operator_app.core.marks import split_key
from operator_app.core.selectors import Selector
from operator_app.kube.resource import Resource
from operator_app.plan.inventory import Version

_Label = tuple[str, str] | None


class Primary(NamedTuple):
    controller: str
    key: str


class Wakes:
    def __init__(self) -> None:
        self.queue: dict[Primary, None] = {}  # In order.
        self._controllers: defaultdict[Resource, dict[str, bool]] = defaultdict(dict)
        self._rows: dict[tuple[str, str], Primary] = {}  # By controller and uid.
        self._readers: defaultdict[tuple[Resource, str], set[Primary]] = defaultdict(set)
        # A list is filed under one label that it requires, so that a write is not matched against every list.
        self._lists: defaultdict[tuple[Resource, str, _Label], defaultdict[Selector, set[Primary]]]
        self._lists = defaultdict(lambda: defaultdict(set))

    def add_controller(self, name: str, resource: Resource, *, writes_status: bool) -> None:
        self._controllers[resource][name] = writes_status

    def add_row(self, primary: Primary, uid: str) -> None:
        self._rows[primary.controller, uid] = primary

    def read_object(self, primary: Primary, resource: Resource, key: str) -> None:
        self._readers[resource, key].add(primary)

    def read_list(self, primary: Primary, resource: Resource, namespace: str, selector: Selector) -> None:
        required = (one for one in selector.requirements if one.operator == "in" and len(one.values) == 1)
        label = next(((one.key, one.values[0]) for one in required), None)
        self._lists[resource, namespace, label][selector].add(primary)

    def note_write(
        self, writer: Primary, resource: Resource, key: str, versions: list[Version], *, status_only: bool
    ) -> None:
        """`versions` are the object before and after, where it exists. A write does not wake its writer (G5)."""
        controllers = self._controllers[resource].items()
        woken = {Primary(name, key) for name, writes_status in controllers if not (status_only and writes_status)}
        woken.update(self._readers.get((resource, key), ()))
        for version in versions:
            woken.update(self._listers(resource, key, version))
            if version.owner:
                woken.add(self._rows.get(version.owner) or Primary(*version.owner))
        self.queue |= dict.fromkeys(sorted(one for one in woken if one != writer and one not in self.queue))

    def _listers(self, resource: Resource, key: str, version: Version) -> Iterator[Primary]:
        for namespace in {"", split_key(key)[0]}:
            for label in (None, *version.labels.items()):
                for selector, primaries in self._lists.get((resource, namespace, label), {}).items():
                    if selector.matches(version.labels):
                        yield from primaries
