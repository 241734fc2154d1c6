"""The entries in the admin's index and sidebar, and the pages under each."""

from typing import Any, ClassVar

from django.contrib import admin
from django.db import transaction
from django.http import HttpRequest
from django.urls import URLPattern, path, reverse_lazy

from operator_app.admin import actions, objects, overview, sources
from operator_app.admin.page import ConsolePage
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
        view = self.admin_site.admin_view(view)
        view.login_url = reverse_lazy("admin:login", current_app=self.admin_site.name)  # For LoginRequiredMiddleware.
        # Under ATOMIC_REQUESTS, each page would hold a transaction open while it waits for Redis.
        return transaction.non_atomic_requests(view)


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
    }


class SourceSection(Section):
    pages = {
        "source_changelist": ("", sources.SourcesPage),
        "source": ("<controller>/<source>/", sources.SourcePage),
        "entry": ("<controller>/<source>/entry/", sources.EntryPage),
    }


class ObjectSection(Section):
    pages = {
        "object_changelist": ("", objects.ObjectsPage),
        "object": ("<controller>/<namespace>/<name>/", objects.ObjectPage),
    }
