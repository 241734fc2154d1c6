"""What the buttons do. Each posts its name as `action`, along with the fields of its form."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from operator_app.admin import warnings
from operator_app.admin.forms import ActionForm, ApproveAllForm, NamespaceForm, PushForm, RateLimitForm, RolloutForm
from operator_app.apps import project_manager
from operator_app.core.digests import digest
from operator_app.core.errors import ConfigurationError
from operator_app.operations import (
    controllers,
    held_prunes,
    inbound,
    inputs,
    namespaces,
    objects,
    rollouts,
    sources,
    webhooks,
)
from operator_app.operations.access import Perm
from operator_app.operations.audit import Actor
from operator_app.operations.errors import DoesNotExist, InvalidInput, WrongState
from operator_app.operations.snapshot import Snapshot
from operator_app.store.errors import StoreError

MAX_MESSAGES = 4


class Action(NamedTuple):
    permission: Perm
    # Called with a snapshot, the actor, the parts of one target and the form's arguments. Returns a message.
    operation: Callable[..., str]
    address: str
    form: type[ActionForm] = ActionForm
    warning: Callable[..., str | None] | None = None  # See warnings.py.


class Unconfirmed(Exception):
    """Nothing was done. The same form with `confirmed` set to `token` goes ahead, while the warnings stay the same."""

    def __init__(self, sentences: list[str]) -> None:
        self.sentences = sentences
        self.token = digest(sentences)


def _push(snapshot: Snapshot, _actor: Actor, source: str, pushed: inputs.Push) -> str:
    return inbound.push(snapshot.manager, source, pushed)


def _approve(snapshot: Snapshot, actor: Actor, controller: str, token: str) -> str:
    return held_prunes.approve(snapshot, actor, controller, [token])


_SOURCE, _NAMESPACE, _OBJECT = "controller/source", "controller/namespace", "controller/namespace/name"
ACTIONS = {
    "switch_off": Action(
        Perm.SWITCH, partial(sources.switch, enabled=False), _SOURCE, warning=warnings.before_switching_off
    ),
    "switch_on": Action(
        Perm.SWITCH, partial(sources.switch, enabled=True), _SOURCE, warning=warnings.before_switching_on
    ),
    "hold_writes": Action(Perm.SWITCH, partial(sources.set_writes, allowed=False), _SOURCE),
    "allow_writes": Action(Perm.SWITCH, partial(sources.set_writes, allowed=True), _SOURCE),
    "relist": Action(Perm.RELIST, sources.relist, _SOURCE),
    "add_namespace": Action(Perm.SWITCH, partial(namespaces.switch, enabled=True), "controller", NamespaceForm),
    "exclude_namespace": Action(Perm.SWITCH, partial(namespaces.switch, enabled=False), "controller", NamespaceForm),
    "namespace_off": Action(Perm.SWITCH, partial(namespaces.switch, enabled=False), _NAMESPACE),
    "keep_namespace": Action(
        Perm.SWITCH, partial(namespaces.switch, enabled=True), _NAMESPACE, warning=warnings.before_keeping_namespace
    ),
    "reset_namespace": Action(
        Perm.SWITCH, partial(namespaces.switch, enabled=None), _NAMESPACE, warning=warnings.before_resetting_namespace
    ),
    "forget_namespace": Action(Perm.SWITCH, namespaces.forget, _NAMESPACE, warning=warnings.before_forgetting),
    "pause": Action(Perm.PAUSE, objects.pause, _OBJECT),
    "resume": Action(Perm.PAUSE, objects.resume, _OBJECT, warning=warnings.before_resuming),
    "reconcile": Action(Perm.RECONCILE, objects.reconcile, _OBJECT),
    "retry": Action(Perm.RECONCILE, controllers.retry_failing, "controller"),
    "set_rate_limit": Action(Perm.LIMIT, controllers.set_rate_limit, "controller", RateLimitForm),
    "reset_rate_limit": Action(Perm.LIMIT, partial(controllers.set_rate_limit, limit=None), "controller"),
    "approve": Action(Perm.APPROVE, _approve, "controller/id"),
    "approve_all": Action(Perm.APPROVE, held_prunes.approve, "controller", ApproveAllForm),
    "promote": Action(Perm.ROLLOUT, rollouts.promote, "controller", RolloutForm),
    "abort": Action(Perm.ROLLOUT, rollouts.abort, "controller", RolloutForm),
    "enforce_webhook": Action(Perm.WEBHOOK, partial(webhooks.set_mode, mode="enforce"), "webhook"),
    "warn_webhook": Action(Perm.WEBHOOK, partial(webhooks.set_mode, mode="warn"), "webhook"),
    "webhook_off": Action(Perm.WEBHOOK, partial(webhooks.set_mode, mode="off"), "webhook"),
    "push": Action(Perm.PUSH, _push, "source", PushForm),
}


def is_allowed(request: HttpRequest, permission: Perm) -> bool:
    return request.user.has_perm(permission)  # type: ignore[union-attr]  # Every admin user model has it.


def require(request: HttpRequest, permission: Perm) -> None:
    if not is_allowed(request, permission):
        raise PermissionDenied(f"This needs the permission {permission}.")


def perform(request: HttpRequest) -> None:
    """Validate the whole form, then act on each target. A target that is refused does not stop the others."""
    action = ACTIONS.get(request.POST.get("action", ""))
    if action is None:
        raise InvalidInput({"action": [f"Use one of {', '.join(ACTIONS)}."]})
    require(request, action.permission)
    form = action.form(request.POST, address=action.address)
    data = form.validated()
    actor = Actor(request.user.get_username(), data["reason"])
    snapshot, done, refused = Snapshot(project_manager()), [], []
    # The page of a single source or object shows the same warnings beside its buttons.
    if action.warning and "bulk" in request.POST:
        question = Unconfirmed(_warnings(partial(action.warning, snapshot, actor), data["target"]))
        if question.sentences and question.token != request.POST.get("confirmed"):
            raise question
    for target in data["target"]:
        try:
            done.append(action.operation(snapshot, actor, *target, **form.arguments()))
        except (DoesNotExist, WrongState, StoreError, ConfigurationError) as error:
            refused.append(str(error))
    _add_messages(request, messages.SUCCESS, done)
    _add_messages(request, messages.ERROR, refused)


def _warnings(warning: Callable[..., str | None], targets: list[list[str]]) -> list[str]:
    found = []
    for target in targets:
        with suppress(DoesNotExist):  # The operation reports that.
            found.append(warning(*target))
    return [sentence for sentence in found if sentence]


def _add_messages(request: HttpRequest, level: int, sentences: list[str]) -> None:
    for sentence in sentences[:MAX_MESSAGES]:
        messages.add_message(request, level, sentence)
    if more := len(sentences[MAX_MESSAGES:]):
        messages.add_message(request, level, f"And {more} more {'done' if level == messages.SUCCESS else 'refused'}.")
