"""The mark: an annotation on each child that names its primary."""

from typing import Literal, NamedTuple, TypeAlias

import orjson

from operator_app.core.names import OWNER_ANNOTATION, ROW_UID_PREFIX
from operator_app.core.values import Manifest

Origin: TypeAlias = Literal["apply", "create"]


class Mark(NamedTuple):
    controller: str
    primary: str  # namespace/name
    uid: str
    # Which object the mark was written on. A copy of a child carries the annotation but is nobody's child.
    child: str
    via: Origin
    keep: bool
    # A digest of the state that was applied.
    desired: str

    @property
    def owner(self) -> str:
        """What a primary's children are found by. A row's key can change, so there it is the uid."""
        return self.uid if self.uid.startswith(ROW_UID_PREFIX) else self.primary

    def annotation(self) -> str:
        return orjson.dumps(self._asdict()).decode()


def key_of(obj: Manifest) -> str:
    """A Role's name may hold a NUL, which separates names in Redis. No name may hold a "%"."""
    metadata = obj["metadata"]
    return f"{metadata.get('namespace') or ''}/{metadata['name']}".replace("\0", "%00")


def split_key(key: str) -> tuple[str, str]:
    namespace, _, name = key.partition("/")
    return namespace, name.replace("%00", "\0")


def child_address(kind: str, namespace: str | None, name: str) -> str:
    return f"{kind}/{namespace or ''}/{name}"


def read_mark(obj: Manifest) -> Mark | None:
    """The object's own mark. Anyone can write an annotation, so one that is malformed counts as none."""
    metadata = obj["metadata"]
    text = (metadata.get("annotations") or {}).get(OWNER_ANNOTATION)
    if not text:
        return None
    try:
        fields = orjson.loads(text)
        mark = Mark(*[fields[name] for name in Mark._fields])
        printable = (mark.controller + mark.primary + mark.uid).isprintable()
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
    name = metadata["name"]
    if mark.via == "create" and isinstance(mark.child, str) and mark.child.endswith("*"):
        prefix = metadata.get("generateName") or ""
        name = f"{prefix}*" if name.startswith(prefix[:58]) else name
    written_here = mark.child == child_address(obj["kind"], metadata.get("namespace"), name)
    return mark if printable and written_here else None


def controller_uid(obj: Manifest) -> str | None:
    """The uid in the object's controller ownerReference."""
    references = obj["metadata"].get("ownerReferences") or ()
    return next((reference["uid"] for reference in references if reference.get("controller")), None)


def may_reference(primary_namespace: str | None, child_namespace: str | None) -> bool:
    """Whether an ownerReference is legal. An illegal one gets the child garbage-collected at once."""
    return not primary_namespace or primary_namespace == child_namespace
