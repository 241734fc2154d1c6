"""Tells the holder of a source of rows where to look. A hint carries no data, and one that is lost only delays."""

from collections.abc import Collection, Iterator

from operator_app.core.marks import Mark, read_mark
from operator_app.core.names import ROW_UID_PREFIX
from operator_app.store import schema, views
from operator_app.store.connection import Store
from operator_app.store.decisions import request_refresh
from operator_app.store.specs import SourceRef, row_source_id

MAX_HINTS, PAGE = 1000, 2000


def hint(store: Store, controller: str, changed: Collection[str], deleted: Collection[str] = ()) -> None:
    """They are pks. All go in one step, so that the holder sees how many rows a transaction has deleted."""
    if len(changed) + len(deleted) > MAX_HINTS:
        request_scan(store, controller)
    else:
        hints = [*(f"+{pk}" for pk in changed), *(f"-{pk}" for pk in deleted)]
        store.run("hint_rows", {"source": row_source_id(controller)}, *hints)


def request_scan(store: Store, controller: str) -> None:
    request_refresh(store, row_source_id(controller))


def marks_of_strangers(store: Store, controller: str, source: SourceRef, uids: Collection[str]) -> Iterator[list[Mark]]:
    """Page by page, the marks of the cached children of rows other than those. Kept and deleted ones are left out."""
    index, prefix = schema.CHILDREN(store.current_space(), source.id), f"{controller}\0{ROW_UID_PREFIX}".encode()
    start = b"[" + prefix
    while True:
        with store.commands() as client:
            members = client.zrangebylex(index, start, b"(" + prefix + b"\xff", 0, PAGE)
        if not members:
            return
        children = (member.decode().split("\0") for member in members)
        objects = views.cached_objects(store, source, [key for _, uid, key in children if uid not in uids])
        marks = (read_mark(obj) for _, obj in objects if "deletionTimestamp" not in obj["metadata"])
        yield [mark for mark in marks if mark and not mark.keep]
        start = b"(" + members[-1]
