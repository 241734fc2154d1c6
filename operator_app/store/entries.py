"""How an object is stored: an opaque body, and a small head with all that the scripts need to know of it."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from operator_app.core import any_json, names
from operator_app.core.digests import digest
from operator_app.core.marks import Mark, key_of, read_mark, split_key
from operator_app.core.projection import Paths, project
from operator_app.core.secrets import is_secret, without_values
from operator_app.core.status_managers import status_managers
from operator_app.core.values import Manifest


class Head(NamedTuple):
    """Stored as a JSON list. `pack` writes it, and it lasts until the object changes. Lua gets the same names."""

    version: str
    uid: str
    content: str  # A digest of what a run gets.
    labels: str  # Such as ",app=web,tier=db,".
    deleting: bool
    part_of: str  # The apiVersion and kind, joined by a slash, if only a part is cached. The list then ends here.
    shape: str = ""  # A digest of all but the status and generation.
    spec: str = ""  # A digest of all but the status and metadata.
    owner: str = ""  # The controller and `owner` in its mark, joined by a NUL.
    paused: bool = False  # By its annotation.
    finalizers: str = ""  # The controllers whose finalizer it has, such as ",pages,backups,".
    manager: str = ""  # The field manager that wrote last, as far as one-second timestamps tell.
    managed_at: str = ""  # The latest of those timestamps.
    managed_count: int = 0  # How many fields all managers hold.
    orphaning: bool = False  # It holds our finalizer and is being deleted with --cascade=orphan.
    fields: str = ""  # A digest of the fields that its owner's apply holds.
    shared: bool = False  # Whether anyone else has written it, status apart.
    awaited: str = ""  # What its deletion waits for, as a phrase.
    generation: int | None = None
    observed: bool = False  # Its status names that generation.
    status_managers: dict[str, list[str]] = {}  # The parts of its status that each field manager holds.

    @classmethod
    def decode(cls, stored: bytes) -> "Head":
        return cls(*orjson.loads(stored))

    def is_finalized_by(self, controller: str) -> bool:
        return f",{controller}," in self.finalizers

    def label_values(self) -> dict[str, str]:
        return dict(label.split("=", 1) for label in self.labels.split(",") if label)


@dataclass(slots=True)
class Entry:
    """One version of one object. It is never changed."""

    key: str
    raw_head: bytes
    body: bytes  # A JSON object. For a part, a list with what the key and head do not say, if there is any.
    # A Secret with its values. It only ever lives in the memory of the run that fetched it.
    revealed: bytes | None = field(default=None, repr=False)
    _head: Head | None = field(default=None, repr=False, compare=False)

    @property
    def head(self) -> Head:
        self._head = self._head or Head.decode(self.raw_head)
        return self._head

    def manifest(self) -> Manifest:
        """A fresh copy."""
        body = any_json.loads(self.revealed or self.body)
        return self._with_identity(body[0] if body else {}) if isinstance(body, list) else body

    def _with_identity(self, rest: Manifest) -> Manifest:
        head = self.head
        (api_version, _, kind), (namespace, name) = head.part_of.rpartition("/"), split_key(self.key)
        known = {"name": name, "namespace": namespace, "uid": head.uid, "labels": head.label_values()}
        metadata = {key: value for key, value in known.items() if value} | rest.pop("metadata", {})
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


def pack(obj: Manifest, only: Paths = ()) -> Entry:
    """Removes the managedFields from `obj` itself, to save a copy."""
    if only:
        return _pack_part(obj, only)
    metadata = obj["metadata"]
    managed = metadata.pop("managedFields", None) or ()
    secret = is_secret(obj)
    mark = read_mark(obj)
    spec = digest({key: part for key, part in obj.items() if key not in ("metadata", "status")}, keyed=secret)
    shape = digest([spec, {**metadata, "resourceVersion": None, "generation": None}], keyed=secret)
    finalizers = "".join(
        f"{name.removeprefix(names.FINALIZER_PREFIX)},"
        for name in metadata.get("finalizers") or ()
        if name.startswith(names.FINALIZER_PREFIX)
    )
    paused = (metadata.get("annotations") or {}).get(names.PAUSE_ANNOTATION, "")
    fields, shared = _ownership(managed, mark) if mark else ("", False)
    managed_at = max((entry.get("time") or "" for entry in managed), default="")
    status = obj.get("status")
    body = any_json.dumps(without_values(obj) if secret else obj, orjson.OPT_SORT_KEYS)
    head = Head(
        version=metadata.get("resourceVersion", ""),
        uid=metadata.get("uid", ""),
        content=hashlib.sha256(body).hexdigest()[:24],
        shape=shape,
        spec=spec,
        owner=f"{mark.controller}\0{mark.owner}" if mark else "",
        labels=_joined_labels(metadata),
        part_of="",
        deleting="deletionTimestamp" in metadata,
        paused=paused.strip().lower() not in ("", "false", "no", "0"),
        finalizers=finalizers and f",{finalizers}",
        manager=_last_manager(managed, managed_at),
        managed_at=managed_at,
        # Each field that is held ends in an empty map.
        managed_count=any_json.dumps([entry.get("fieldsV1") for entry in managed]).count(b":{}"),
        orphaning=bool(finalizers) and "deletionTimestamp" in metadata and "orphan" in metadata["finalizers"],
        fields=fields,
        shared=shared,
        awaited=awaited_by_deletion(obj),
        generation=metadata.get("generation"),
        observed=isinstance(status, dict) and status.get("observedGeneration", 0) == metadata.get("generation"),
        status_managers=status_managers(managed),
    )
    return Entry(key_of(obj), orjson.dumps(tuple(head)), body, orjson.dumps(obj) if secret else None, head)


def _pack_part(obj: Manifest, only: Paths) -> Entry:
    """Nothing is stored twice, because such caches are often the largest."""
    metadata, part, secret = obj["metadata"], project(obj, only), is_secret(obj)
    head = (
        metadata.get("resourceVersion", ""),
        metadata.get("uid", ""),
        digest(part, keyed=secret),
        _joined_labels(part["metadata"]),
        "deletionTimestamp" in metadata,
        f"{obj['apiVersion']}/{obj['kind']}",
    )
    stored = without_values(part) if secret else part
    rest = {key: stored[key] for key in part.keys() - {"apiVersion", "kind", "metadata"}}
    if others := stored["metadata"].keys() - {"name", "namespace", "uid", "labels"}:
        rest["metadata"] = {key: stored["metadata"][key] for key in others}
    body = any_json.dumps([rest] if rest else [], orjson.OPT_SORT_KEYS)
    return Entry(key_of(obj), orjson.dumps(head), body, orjson.dumps(part) if secret else None)


def _joined_labels(metadata: Manifest) -> str:
    labels = "".join(f"{key}={value}," for key, value in sorted((metadata.get("labels") or {}).items()))
    return labels and f",{labels}"


def awaited_by_deletion(obj: Manifest, without: tuple[str, ...] = ()) -> str:
    """What keeps an object that is being deleted, the finalizers `without` apart."""
    metadata = obj["metadata"]
    if "deletionTimestamp" not in metadata:
        return ""
    finalizers = [name for name in metadata.get("finalizers") or () if name not in without]
    if (obj.get("apiVersion"), obj.get("kind")) == ("v1", "Namespace"):
        finalizers += obj.get("spec", {}).get("finalizers") or ()
    if finalizers:
        return f"the finalizer{'s' if len(finalizers) > 1 else ''} {', '.join(finalizers)}"
    return "the end of its grace period" if metadata.get("deletionGracePeriodSeconds") else ""


def _last_manager(managed: Any, latest: str) -> str:
    """Nobody, if the last write was that of a status by a run."""

    def is_ours(entry: Manifest) -> bool:
        return str(entry.get("manager")).startswith(names.MANAGER_PREFIX)

    newest = [entry for entry in reversed(managed) if (entry.get("time") or "") == latest]
    entries = [entry for entry in newest if not (entry.get("subresource") and is_ours(entry))]
    last: Manifest = min(entries, key=is_ours, default={})
    return last.get("manager", "")


def _ownership(managed: Any, mark: Mark) -> tuple[str, bool]:
    fields, shared = "", False
    for entry in managed:
        if entry.get("subresource") == "status":
            continue
        if entry.get("manager") == names.field_manager(mark.controller) and entry.get("operation") == "Apply":
            fields = digest(entry.get("fieldsV1"))
        else:
            shared = True
    return fields, shared
