"""How an object is stored: an opaque body, and a small head with all that the scripts need to know of it."""

import base64
import hashlib
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import orjson
from django.conf import settings as django_settings

from operator_app.core import names
from operator_app.core.marks import Mark, key_of, read_mark
from operator_app.core.values import Manifest

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
SHORTEST_SECRET = 4


class Head(NamedTuple):
    """In the order that `lua/lib/records.lua` names."""

    version: str
    uid: str
    shape: str  # A digest of all but the status.
    spec: str  # A digest of all but the status and metadata.
    owner: str
    labels: str
    deleting: bool
    paused: bool
    finalizers: str  # The controllers whose finalizer it has.
    manager: str  # The field manager that wrote last, as far as one-second timestamps tell.
    orphaning: bool  # It holds our finalizer and is being deleted with --cascade=orphan.
    fields: str  # A digest of the fields that its owner's apply holds.
    shared: bool  # Whether anyone else has written it, status apart.


class Entry(NamedTuple):
    key: str
    raw_head: bytes
    body: bytes
    # A Secret with its values. It only ever lives in the memory of the run that fetched it.
    revealed: bytes | None = None

    @property
    def head(self) -> Head:
        return Head(*orjson.loads(self.raw_head))

    def manifest(self) -> Manifest:
        """A fresh copy."""
        return orjson.loads(self.revealed or self.body)


def is_secret(obj: Manifest) -> bool:
    return obj.get("kind") == "Secret" and obj.get("apiVersion") == "v1"


def digest(value: Any, *, keyed: bool = False) -> str:
    """`keyed` is for anything derived from a Secret, which a plain hash would let anyone guess at (G10)."""
    data = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    return hashlib.blake2b(data, digest_size=6, key=_hash_key() if keyed else b"").hexdigest()


def pack(obj: Manifest) -> Entry:
    """Takes `obj` over: its managedFields are removed."""
    metadata = obj["metadata"]
    managed = metadata.pop("managedFields", None) or ()
    secret = is_secret(obj)
    mark = read_mark(obj)
    spec = digest({key: part for key, part in obj.items() if key not in ("metadata", "status")}, keyed=secret)
    shape = digest([spec, {**metadata, "resourceVersion": None}], keyed=secret)
    labels = "".join(f"{key}={value}," for key, value in sorted((metadata.get("labels") or {}).items()))
    finalizers = "".join(
        f"{name.removeprefix(names.FINALIZER_PREFIX)},"
        for name in metadata.get("finalizers") or ()
        if name.startswith(names.FINALIZER_PREFIX)
    )
    paused = (metadata.get("annotations") or {}).get(names.PAUSE_ANNOTATION, "")
    head = (
        metadata.get("resourceVersion", ""),
        metadata.get("uid", ""),
        shape,
        spec,
        f"{mark.controller}\0{mark.primary}" if mark else "",
        labels and f",{labels}",
        "deletionTimestamp" in metadata,
        paused.strip().lower() not in ("", "false", "no", "0"),
        finalizers and f",{finalizers}",
        _last_manager(managed),
        bool(finalizers) and "deletionTimestamp" in metadata and "orphan" in metadata["finalizers"],
        *(_ownership(managed, mark) if mark else ("", False)),
    )
    body = orjson.dumps(_without_values(obj) if secret else obj, option=orjson.OPT_SORT_KEYS)
    return Entry(key_of(obj), orjson.dumps(head), body, orjson.dumps(obj) if secret else None)


def secret_texts(secret: Manifest) -> set[str]:
    """A Secret's values, in base64 and plain."""
    texts = set()
    for encoded in (secret.get("data") or {}).values():
        if isinstance(encoded, str):
            texts.add(encoded)
            with suppress(ValueError):
                texts.add(base64.b64decode(encoded).decode(errors="surrogateescape").strip())
    return {text for text in texts if len(text) >= SHORTEST_SECRET}


def _without_values(secret: Manifest) -> Manifest:
    metadata = dict(secret["metadata"])
    if annotations := metadata.get("annotations"):
        # Other tools than kubectl also keep a copy of the whole manifest in an annotation.
        texts = secret_texts(secret)
        metadata["annotations"] = {
            key: value
            for key, value in annotations.items()
            if key == names.OWNER_ANNOTATION
            or not (
                key == LAST_APPLIED
                or '"data"' in value
                or '"stringData"' in value
                or any(text in value for text in texts)
            )
        }
    return {**secret, "metadata": metadata, "data": dict.fromkeys(secret.get("data") or (), "")}


def _last_manager(managed: Any) -> str:
    def is_ours(entry: Manifest) -> bool:
        return str(entry.get("manager")).startswith(names.MANAGER_PREFIX)

    entries = [entry for entry in reversed(managed) if not (entry.get("subresource") and is_ours(entry))]
    last: Manifest = max(entries, key=lambda entry: (entry.get("time") or "", not is_ours(entry)), default={})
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


@cache
def _hash_key() -> bytes:
    return hashlib.sha256(f"operator_app fingerprints {django_settings.SECRET_KEY}".encode()).digest()
