"""How the API server is told of the webhooks: where they are, and which requests they get (G15)."""

import json
import math
from collections.abc import Collection
from urllib.parse import urlsplit

from operator_app.conf import Settings
from operator_app.core import names
from operator_app.core.admission import slug
from operator_app.core.errors import ConfigurationError
from operator_app.core.hooks import Hook, Mode
from operator_app.core.selectors import Requirement, Selector
from operator_app.core.values import Manifest
from operator_app.kube.resource import Resource

_GROUP = "admissionregistration.k8s.io/v1"
CONFIGURATIONS = {
    "mutate": Resource(_GROUP, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", False, False, False),
    "validate": Resource(
        _GROUP, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", False, False, False
    ),
}
# Every request that needs a conversion fails, naming this. Without it, the server would drop fields in silence.
NO_SERVER_YET = {"service": {"namespace": "default", "name": "runwebhooks-has-not-started"}}
_NAME_LABEL = "kubernetes.io/metadata.name"
_OPERATORS = {"in": "In", "notin": "NotIn", "exists": "Exists", "absent": "DoesNotExist"}


def installation_name(settings: Settings) -> str:
    """That of the two configurations, the Secret and the Lease."""
    return settings.webhook_name or f"{slug(settings.prefix) or 'operator'}-webhooks"


def is_reachable(settings: Settings) -> bool:
    return bool(settings.webhook_url or settings.webhook_service)


def host_of(settings: Settings) -> str:
    """The name that the serving certificate needs."""
    if settings.webhook_service:
        return "{1}.{0}.svc".format(*settings.webhook_service)
    if not settings.webhook_url:
        raise ConfigurationError(
            "The API server has to be told where the webhooks are; "
            "set OPERATOR_WEBHOOK_SERVICE to NAMESPACE/NAME, or OPERATOR_WEBHOOK_URL to https://HOST:PORT."
        )
    return str(urlsplit(settings.webhook_url).hostname)


def client_config(settings: Settings, hook: Hook) -> Manifest:
    if settings.webhook_service:
        namespace, name = settings.webhook_service
        return {
            "service": {"namespace": namespace, "name": name, "port": settings.webhook_address[1], "path": hook.path}
        }
    return {"url": settings.webhook_url + hook.path} if settings.webhook_url else NO_SERVER_YET


def conversion(config: Manifest) -> Manifest:
    return {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": config}}


def entry_name(hook: Hook) -> str:
    return f"{slug(hook.name)}.{names.DOMAIN}"


def admission_entry(hook: Hook, resource: Resource, settings: Settings, own_namespace: str, mode: Mode) -> Manifest:
    """With every default spelled out, so that it equals what the server stores."""
    admission, kind = hook.admission, hook.kind
    assert admission
    spared = {"kube-system"}
    if not resource.custom:  # Or a dead webhook could keep its own pods from starting.
        spared |= {own_namespace, *(settings.webhook_service or ())[:1]}
    rule = {
        "apiGroups": [kind.group],
        "apiVersions": [kind.version],
        "resources": [resource.plural],
        "operations": [one for one in admission.operations if one != "DELETE" or hook.role == "validate"],
        "scope": "*",
    }
    return {
        "name": entry_name(hook),
        "clientConfig": client_config(settings, hook),
        "rules": [rule],
        "matchPolicy": "Equivalent",  # A request in another version is converted first.
        "namespaceSelector": _label_selector(_namespaces(admission.namespaces, settings.namespaces, spared)),
        "objectSelector": _label_selector(kind.selector),
        "matchConditions": [{"name": "more-than-bookkeeping", "expression": _IS_GUARDED}],
        "failurePolicy": "Fail" if mode == "enforce" and not admission.fail_open else "Ignore",
        "timeoutSeconds": math.ceil(admission.timeout) + 1,
        "sideEffects": "NoneOnDryRun",
        "admissionReviewVersions": ["v1"],
    } | ({"reinvocationPolicy": "Never"} if hook.role == "mutate" else {})


def _namespaces(asked: Selector, listed: tuple[str, ...], spared: Collection[str]) -> Selector:
    """A spared namespace is guarded only if the selector names it. It may match a label by chance."""
    named = {name for one in asked.requirements if one[:2] == (_NAME_LABEL, "in") for name in one.values}
    limits = (Requirement(_NAME_LABEL, "in", listed), Requirement(_NAME_LABEL, "notin", (*sorted({*spared} - named),)))
    return asked & Selector(tuple(one for one in limits if one.values))


def _label_selector(selector: Selector) -> Manifest:
    expressions = [
        {"key": key, "operator": _OPERATORS[operator]} | ({"values": [*values]} if values else {})
        for key, operator, values in selector.requirements
    ]
    return {"matchExpressions": expressions} if expressions else {}


def _differ(path: str, is_exempt: str) -> str:
    """CEL for whether the maps at `path` in the new and the old object differ, but for exempt keys `k`.

    Reading a field that is absent is an error, which refuses the request.
    """
    new, old = (f"(has({root}{path}) ? {root}{path} : {{}})" if path else root for root in ("object", "oldObject"))
    return (
        f"{new}.exists(k, !({is_exempt}) && (!(k in {old}) || {new}[k] != {old}[k]))"
        f" || {old}.exists(k, !({is_exempt}) && !(k in {new}))"
    )


# The API server decides this itself, so a finalizer can be removed while no webhook answers.
_IS_GUARDED = " || ".join(
    (
        "request.operation != 'UPDATE'",
        _differ("", "k in ['apiVersion', 'kind', 'metadata', 'status']"),
        _differ(".metadata.labels", "false"),
        _differ(".metadata.annotations", f"k.startsWith({json.dumps(names.CHILDREN_PREFIX)})"),
    )
)
