"""The buttons. A form posts an `action`, one or more `target`s, and the fields that REST takes for it."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, QueryDict

from operator_app.core.errors import ConfigurationError
from operator_app.operations import controllers, inbound, inputs, objects, sources
from operator_app.operations.access import Perm
from operator_app.operations.audit import Actor
from operator_app.operations.errors import DoesNotExist, InvalidInput, WrongState
from operator_app.operations.snapshot import Snapshot
from operator_app.store.errors import StoreError

MAX_MESSAGES = 4


class Action(NamedTuple):
    permission: Perm
    # Called with a snapshot, the actor and the target's parts, which `address` names. Returns a sentence.
    operation: Callable[..., str]
    address: str
    # Reads the operation's other arguments from the form.
    arguments: Callable[[QueryDict], dict[str, Any]] = lambda form: {}


def _new_rate(form: QueryDict) -> dict[str, Any]:
    return {"limit": inputs.from_text(inputs.NewRate, {name: form.get(name, "") for name in ("burst", "per_second")})}


def _pushed(form: QueryDict) -> dict[str, Any]:
    text = form.get("value", "")
    if len(text.encode()) > inputs.MAX_BYTES:
        raise InvalidInput({"value": [f"It is too large; the size limit is {inputs.MAX_BYTES} bytes."]})
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput({"value": [f"It is not valid JSON ({error}); text needs double quotes."]}) from None
    return {"pushed": inputs.from_json(inputs.Push, {"key": form.get("key", ""), "value": value})}


def _push(_snapshot: Snapshot, _actor: Actor, source: str, pushed: inputs.Push) -> str:
    return inbound.push(source, pushed)


_SOURCE, _OBJECT = "controller/source", "controller/namespace/name"
ACTIONS = {
    "switch_off": Action(Perm.SWITCH, partial(sources.switch, enabled=False), _SOURCE),
    "switch_on": Action(Perm.SWITCH, partial(sources.switch, enabled=True), _SOURCE),
    "relist": Action(Perm.RELIST, sources.relist, _SOURCE),
    "pause": Action(Perm.PAUSE, objects.pause, _OBJECT),
    "resume": Action(Perm.PAUSE, objects.resume, _OBJECT),
    "reconcile": Action(Perm.RECONCILE, objects.reconcile, _OBJECT),
    "set_rate_limit": Action(Perm.LIMIT, controllers.set_rate_limit, "controller", _new_rate),
    "reset_rate_limit": Action(Perm.LIMIT, partial(controllers.set_rate_limit, limit=None), "controller"),
    "push": Action(Perm.PUSH, _push, "source", _pushed),
}


def is_allowed(request: HttpRequest, permission: Perm) -> bool:
    return request.user.has_perm(permission)  # type: ignore[union-attr]  # The admin admits no user model without it.


def perform(request: HttpRequest) -> None:
    """Check the whole form, then act on each target. One that is refused does not hold back the others."""
    form = request.POST
    action = ACTIONS.get(form.get("action", ""))
    if action is None:
        raise InvalidInput({"action": [f"Use one of {', '.join(ACTIONS)}."]})
    if not is_allowed(request, action.permission):
        raise PermissionDenied(f"This needs the permission {action.permission}.")
    reason = inputs.from_text(inputs.Reasoned, {"reason": form.get("reason", "").strip()}).reason
    actor = Actor(request.user.get_username(), reason or "")
    targets, arguments = _targets(form, action.address), action.arguments(form)
    snapshot, done, refused = Snapshot(), [], []
    for target in targets:
        try:
            done.append(action.operation(snapshot, actor, *target, **arguments))
        except (DoesNotExist, WrongState, StoreError, ConfigurationError) as error:
            refused.append(str(error))
    _tell(request, messages.SUCCESS, done)
    _tell(request, messages.ERROR, refused)


def mistakes(invalid: InvalidInput) -> list[str]:
    return [f"{field.replace('_', ' ').capitalize()}: {texts[0]}" for field, texts in invalid.fields.items()]


def _targets(form: QueryDict, address: str) -> list[list[str]]:
    targets = [target.split("/") for target in dict.fromkeys(form.getlist("target"))]
    if not targets:
        raise InvalidInput({"selection": ["Tick at least one row first."]})
    if any(len(parts) != len(address.split("/")) for parts in targets):
        raise InvalidInput({"target": [f"Write it as {address}."]})
    return targets


def _tell(request: HttpRequest, level: int, sentences: list[str]) -> None:
    for sentence in sentences[:MAX_MESSAGES]:
        messages.add_message(request, level, sentence)
    if more := len(sentences[MAX_MESSAGES:]):
        messages.add_message(request, level, f"And {more} more {'done' if level == messages.SUCCESS else 'refused'}.")
