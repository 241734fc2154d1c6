"""The entries in the admin's index and sidebar, and the pages under each."""

from functools import wraps
from typing import Any, ClassVar

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse_lazy

from operator_app.admin import actions, held_prunes, namespaces, objects, overview, rollout, sources, webhooks
from operator_app.admin.page import ConsolePage, render_page
from operator_app.operations.access import Perm


class ConsoleAdmin(admin.ModelAdmin):
    """Read-only, and visible to those who may view the operator."""

    def has_module_permission(self, request: HttpRequest) -> bool:
        return actions.is_allowed(request, Perm.VIEW)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return actions.is_allowed(request, Perm.VIEW)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def protect(self, view: Any) -> Any:
        """Wrap a view as the admin wraps its own."""

        @wraps(view)
        def explain_refusal(request: HttpRequest, **address: str) -> HttpResponse:
            try:
                return view(request, **address)
            except PermissionDenied as error:
                context = {"title": "Not allowed", "refusal": f"{error} Ask for it, or for a group that has it."}
                return render_page(self.admin_site, request, "refused.html", context, 403)

        guarded = self.admin_site.admin_view(explain_refusal)
        # For LoginRequiredMiddleware.
        guarded.login_url = reverse_lazy("admin:login", current_app=self.admin_site.name)  # type: ignore[attr-defined]
        # Under ATOMIC_REQUESTS, each page would hold a transaction open while it waits for Redis.
        return transaction.non_atomic_requests(guarded)


class Section(ConsoleAdmin):
    """For a model with no table. It routes `pages` in place of Django's own list and forms."""

    pages: ClassVar[dict[str, tuple[str, type[ConsolePage]]]]

    def get_urls(self) -> list[URLPattern]:
        return [
            path(route, self.protect(page.as_view(site=self.admin_site)), name=f"operator_app_{name}")
            for name, (route, page) in self.pages.items()
        ]


class OverviewSection(Section):
    pages = {
        "overview_changelist": ("", overview.OverviewPage),
        "controller": ("<controller>/", overview.ControllerPage),
        "held_prunes": ("<controller>/held-prunes/", held_prunes.HeldPrunesPage),
        "namespaces": ("<controller>/namespaces/", namespaces.NamespacesPage),
        "rollout": ("<controller>/rollout/", rollout.RolloutPage),
    }


class SourceSection(Section):
    pages = {
        "source_changelist": ("", sources.SourcesPage),
        "webhook": ("-/<webhook>/", webhooks.WebhookPage),  # No controller can have the name "-".
        "source": ("<controller>/<source>/", sources.SourcePage),
        "entry": ("<controller>/<source>/entry/", sources.EntryPage),
    }


class ObjectSection(Section):
    pages = {
        "object_changelist": ("", objects.ObjectsPage),
        "object": ("<controller>/<namespace>/<name>/", objects.ObjectPage),
    }
