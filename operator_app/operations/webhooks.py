"""The webhooks: how they stand, and their modes (G15)."""

from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import cast

from operator_app.core.hooks import Hook, Mode
from operator_app.models import AuditEntry, WebhookMode
from operator_app.operations import reports, wording
from operator_app.operations.audit import Actor
from operator_app.operations.errors import DoesNotExist, WrongState
from operator_app.operations.publishing import deciding
from operator_app.operations.snapshot import Snapshot, decision
from operator_app.store.counters import BOUNDS
from operator_app.store.webhooks import Failure, Replica

RECENT = timedelta(minutes=5)
EXPIRY_WARNING = timedelta(days=7)
_POSITIONS = {"enforce": "enforced", "warn": "set to warn only", "off": "switched off"}


def current_modes() -> dict[str, Mode]:
    return cast(dict[str, Mode], dict(WebhookMode.objects.values_list("name", "mode")))


def list_webhooks(snapshot: Snapshot) -> list[reports.Webhook]:
    return [get_webhook(snapshot, name) for name in snapshot.hooks]


def get_webhook(snapshot: Snapshot, name: str) -> reports.Webhook:
    hooks, live = _hooks(snapshot, name), snapshot.webhooks
    admission = hooks[0].admission
    row = snapshot.webhook_modes.get(name) if admission else None
    mode = cast(Mode, row.mode if row else "enforce")
    replicas = None if live is None else [one for one in live.replicas if name in one.modes]
    failures = live.failures[name] if live else []
    expiries = [one.expires for one in replicas or () if one.expires]
    expires = datetime.fromtimestamp(min(expiries), UTC) if expiries else None
    histograms = [live.counts.histogram("latency", hook.path) for hook in hooks] if live else []
    totals = [*accumulate(map(sum, zip(*(one.counts for one in histograms), strict=True)))] or [0]
    health, why = _standing(hooks[0], mode, replicas, failures, expires)
    return reports.Webhook(
        name=name,
        type="admission" if admission else "conversion",
        kind=hooks[0].kind.name,
        fail_open=bool(admission and admission.fail_open),
        mode=mode,
        switched=decision(row),
        in_force=bool(replicas) and all(one.modes[name] == mode and name not in one.problems for one in replicas or ()),
        health=health,
        why=why,
        replicas=None if replicas is None else len(replicas),
        requests=totals[-1] if live else None,
        denials=sum(live.counts.get("denials", hook.path) for hook in hooks) if live else None,
        errors=sum(live.counts.get("errors", hook.path) for hook in hooks) if live else None,
        mean_seconds=sum(one.seconds for one in histograms) / totals[-1] if totals[-1] else None,
        p99_seconds=next((bound for bound, n in zip(BOUNDS, totals, strict=False) if n >= 0.99 * totals[-1] > 0), None),
        certificate_expires=expires,
        failures=[reports.WebhookFailure.model_validate(one, from_attributes=True) for one in failures],
    )


def set_mode(snapshot: Snapshot, actor: Actor, name: str, *, mode: Mode) -> str:
    if _hooks(snapshot, name)[0].admission is None:
        raise WrongState(f"{name} is a conversion, which has no modes: without it, the API server would drop fields.")
    with deciding(snapshot.store):
        earlier = WebhookMode.objects.filter(name=name).first()
        if mode == (earlier.mode if earlier else "enforce"):
            return wording.already(f"{name} is already {_POSITIONS[mode]}", decision(earlier))
        WebhookMode.objects.update_or_create(name=name, defaults={"mode": mode, **actor.signature})
        actor.record(AuditEntry.Action(f"webhook_{mode}"), "", name)
    return f"{name} is {_POSITIONS[mode]}."


def _hooks(snapshot: Snapshot, name: str) -> list[Hook]:
    if name not in snapshot.hooks:
        raise DoesNotExist.among("webhook", name, snapshot.hooks)
    return snapshot.hooks[name]


def _standing(
    hook: Hook, mode: Mode, replicas: list[Replica] | None, failures: list[Failure], expires: datetime | None
) -> tuple[reports.Health, str]:
    now, name = datetime.now(UTC), hook.name
    if replicas is None:
        return "warning", "Only Redis knows how it stands. It works without Redis."
    if not replicas:
        effect = "its requests go unchecked" if hook.admission and hook.admission.fail_open else "its requests fail"
        return "error", f"No webhook server has it, so {effect} if it is registered. Start `manage.py runwebhooks`."
    if expires and expires <= now:
        return "error", "Its certificate has expired, so the API server cannot reach it."
    problems = [one.problems[name] for one in replicas if name in one.problems]
    if problems:
        return "error" if len(problems) == len(replicas) else "warning", problems[0]
    if any(one.modes[name] != mode for one in replicas):
        return "warning", f"It is to be {_POSITIONS[mode]}, and a server has yet to read that from the database."
    if mode != "enforce":
        return "warning", f"It is {_POSITIONS[mode]}, so it refuses nothing."
    if failures and now.timestamp() - failures[0].at < RECENT.total_seconds():
        return "warning", f"It has just failed on {failures[0].request}: {failures[0].message}"
    if expires and expires - now < EXPIRY_WARNING:
        return "warning", f"Its certificate expires in {wording.duration((expires - now).total_seconds())}."
    return "ok", "It is registered, and has a server."
