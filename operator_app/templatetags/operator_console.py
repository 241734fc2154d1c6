"""Template tags and filters for the console."""

import re
import time
from datetime import datetime
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode

from operator_app.apps import project_manager
from operator_app.models import AuditEntry
from operator_app.operations import reports, status, wording
from operator_app.operations.access import Perm
from operator_app.operations.snapshot import Snapshot
from operator_app.store.holds import CAUSES

MAX_BACK_LENGTH = 1500  # Web servers refuse a long address.
_ABOUT_A_CONTROLLER = ("set_rate_limit", "reset_rate_limit", "approve_prunes", "promote", "abort")

register = template.Library()
register.filter(wording.duration)
register.filter(wording.rate)
register.filter(wording.held)


@register.filter
def hold_cause(cause: str) -> str:
    return CAUSES[cause]


@register.filter
def split_key(key: str) -> list[str]:
    return key.split("/", 1)


@register.filter
def action_label(action: str) -> str:
    return str(AuditEntry.Action(action).label)


@register.simple_tag(takes_context=True)
def when(context: template.Context, at: datetime) -> str:
    """Such as "12 s ago". Most times come from Redis's clock, so that clock is used if the page has read it."""
    seconds = (context.get("now") or time.time() * 1000) / 1000 - at.timestamp()
    span = wording.duration(abs(seconds))
    text = "now" if abs(seconds) < 1 else f"{span} ago" if seconds > 0 else f"in {span}"
    return format_html('<time datetime="{0}" title="{0}">{1}</time>', at.isoformat(timespec="seconds"), text)


@register.simple_tag(takes_context=True)
def neighbours(context: template.Context, page: reports.Paged[Any]) -> dict[str, str]:
    """Links to the pages around a list's page. A cursor only leads on, so `back` carries those of earlier pages."""
    query = context["request"].GET
    back = query.getlist("back")

    def link(cursor: str | None, earlier: list[str]) -> str:
        while len(urlencode({"back": earlier}, doseq=True)) > MAX_BACK_LENGTH:
            earlier = earlier[1:]
        return "?" + urlencode(dict(query.lists()) | {"cursor": cursor or "", "back": earlier}, doseq=True)

    return {
        "previous": link(back[-1], back[:-1]) if back else "",
        "next": link(page.next, [*back, query.get("cursor", "")]),
    }


@register.simple_tag(takes_context=True)
def target_url(context: template.Context, entry: reports.AuditEntry) -> str:
    return audit_target_url(entry, context["request"].current_app)


def audit_target_url(entry: reports.AuditEntry | AuditEntry, site: str) -> str:
    """The page of the controller, namespace, source, webhook or object that an audit entry is about."""
    if "webhook" in entry.action:
        return _url(site, "webhook", entry.target)
    if "namespace" in entry.action:
        return f"{_url(site, 'namespaces', entry.controller)}?{urlencode({'search': entry.target})}"
    is_retry_of_all = entry.action == "reconcile" and "/" not in entry.target
    parts = [] if is_retry_of_all or entry.action in _ABOUT_A_CONTROLLER else entry.target.split("/")
    page = ("controller", "source", "object")[len(parts)]
    return _url(site, page, entry.controller, *parts)


@register.filter
def milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds * 1000:,.{1 if seconds < 0.01 else 0}f} ms"


@register.simple_tag(takes_context=True)
def writer(context: template.Context, name: str) -> str:
    """A field manager, or a link to the primary that wrote, such as the rival in a fight."""
    if primary := re.fullmatch(r"([-a-z0-9]+) ([-a-z0-9]*)/([^/]+)", name):
        url = _url(context["request"].current_app, "object", primary[1], primary[2] or reports.NO_NAMESPACE, primary[3])
        return format_html('<a href="{}">{}</a>', url, name)
    return name


@register.inclusion_tag("operator_app/admin/parts/summary.html", takes_context=True)
def operator_summary(context: template.RequestContext) -> dict[str, Any]:
    """The operator's health, for an admin's index page."""
    if not context["user"].has_perm(Perm.VIEW):
        return {}
    snapshot = Snapshot(project_manager())
    return dict(status.get_status(snapshot), problems=status.problems(snapshot), allowed=True)


def _url(site: str, page: str, *address: str) -> str:
    return reverse(f"admin:operator_app_{page}", args=address, current_app=site)
