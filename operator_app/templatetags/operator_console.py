"""Template tags and filters for the console."""

import re
import time
from datetime import datetime
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html

from operator_app.apps import project_manager
from operator_app.models import AuditEntry
from operator_app.operations import reports, status, wording
from operator_app.operations.access import Perm
from operator_app.operations.snapshot import Snapshot

register = template.Library()
register.filter(wording.duration)
register.filter(wording.rate)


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
def target_url(context: template.Context, entry: reports.AuditEntry) -> str:
    return audit_target_url(entry, context["request"].current_app)


def audit_target_url(entry: reports.AuditEntry | AuditEntry, site: str) -> str:
    """The page of the controller, source or object that an audit entry is about."""
    parts = [] if entry.action.endswith("rate_limit") else entry.target.split("/")
    page = ("controller", "source", "object")[len(parts)]
    return _url(site, page, entry.controller, *parts)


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
    return dict(status.get_status(Snapshot(project_manager())), allowed=True)


def _url(site: str, page: str, *address: str) -> str:
    return reverse(f"admin:operator_app_{page}", args=address, current_app=site)
