"""What a bulk action asks about first: lifting someone else's hold, stopping a controller, and giving up finalizers.

Each function takes the arguments of its operation, and returns a sentence if the target needs a second look.
"""

from operator_app.operations import keys, namespaces, objects, sources, wording
from operator_app.operations.audit import Actor
from operator_app.operations.snapshot import Snapshot


def before_switching_off(snapshot: Snapshot, _actor: Actor, controller: str, name: str) -> str | None:
    source = sources.get_source(snapshot, controller, name)
    if source.role == "primary" and source.enabled:
        return f"{name} is the primary source of {controller}, so switching it off stops that controller."
    return None


def before_switching_on(snapshot: Snapshot, actor: Actor, controller: str, name: str) -> str | None:
    source = sources.get_source(snapshot, controller, name)
    if not source.enabled and source.switched and source.switched.user != actor.user:
        return f"{name} was switched off for {controller}{wording.by_whom(source.switched)}."
    return None


def before_resuming(_snapshot: Snapshot, actor: Actor, controller: str, namespace: str, name: str) -> str | None:
    pause = objects.get_pause(controller, keys.stored_key(namespace, name))
    if pause and pause.user != actor.user:
        return f"{namespace}/{name} was paused for {controller}{wording.by_whom(pause)}."
    return None


def before_keeping_namespace(snapshot: Snapshot, actor: Actor, controller: str, name: str) -> str | None:
    namespace = namespaces.get_namespace(snapshot, controller, name)
    if not namespace.enabled and namespace.switched and namespace.switched.user != actor.user:
        return f"{name} was switched off for {controller}{wording.by_whom(namespace.switched)}."
    return None


def before_resetting_namespace(snapshot: Snapshot, actor: Actor, controller: str, name: str) -> str | None:
    namespace = namespaces.get_namespace(snapshot, controller, name)
    if namespace.enabled and namespace.switched and snapshot.spec(controller).namespaces_id:
        return (
            f"{name} was added to {controller}{wording.by_whom(namespace.switched)}. Unless the code or the settings "
            "select it too, it leaves: its finalizers are released, and later deletions there get no cleanup."
        )
    return before_keeping_namespace(snapshot, actor, controller, name)


def before_forgetting(snapshot: Snapshot, _actor: Actor, controller: str, name: str) -> str | None:
    if namespaces.get_namespace(snapshot, controller, name).state == "leaving":
        return f"Objects in {name} that still have the finalizer of {controller} will keep it, and cannot be deleted."
    return None
