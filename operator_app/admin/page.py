"""What all pages share: the admin's frame, the banners, and a form that posts back to the page it is on."""

from typing import Any, ClassVar

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.views import View

from operator_app.admin import actions
from operator_app.operations import status
from operator_app.operations.access import Perm
from operator_app.operations.errors import DoesNotExist, InvalidInput
from operator_app.operations.snapshot import Snapshot
from operator_app.store.errors import StoreError

ROWS = 50


class ConsolePage(View):
    """A subclass names its template, and gives it what `describe` returns."""

    template: ClassVar[str]
    section: ClassVar[str]
    site: admin.AdminSite = admin.site

    def describe(self, snapshot: Snapshot) -> dict[str, Any]:
        raise NotImplementedError

    def get(self, request: HttpRequest, **_: str) -> HttpResponse:
        return self._render()

    def post(self, request: HttpRequest, **_: str) -> HttpResponse:
        try:
            actions.perform(request)
        except InvalidInput as invalid:
            return self._render(invalid)
        return HttpResponseRedirect(request.get_full_path())

    def query(self, *names: str) -> dict[str, Any]:
        """The named parts of the query string. Others, such as a chat tool adds to a link, do no harm."""
        return {"limit": ROWS} | {name: self.request.GET.get(name, "") for name in names}

    def _render(self, invalid: InvalidInput | None = None) -> HttpResponse:
        request = self.request
        if not actions.is_allowed(request, Perm.VIEW):
            raise PermissionDenied
        snapshot = Snapshot()
        template, code = self.template, 200
        context = self.site.each_context(request) | {
            "request": request,
            "section": self.section,
            "title": "/".join(self.kwargs.values()) or self.section.capitalize(),
            "now": snapshot.now,
            "problems": status.problems(snapshot),
            "no_redis": bool(snapshot.outage),
            "may": {perm.name.lower(): actions.is_allowed(request, perm) for perm in Perm},
            "typed": request.POST,
            "ticked": request.POST.getlist("target"),
            # Showing a message uses it up, and it may be meant for another tab.
            "is_refresh": "X-Operator-Refresh" in request.headers,
        }
        try:
            context |= self.describe(snapshot)
        except InvalidInput as error:
            template, invalid = "nothing.html", error
        except DoesNotExist as error:
            template, code, context["refusal"] = "nothing.html", 404, error
        except StoreError as error:
            template, context["refusal"] = "nothing.html", "This page needs Redis." if snapshot.outage else error
        if invalid:
            code, context["mistakes"] = 400, actions.mistakes(invalid)
        request.current_app = self.site.name
        return TemplateResponse(request, f"operator_app/admin/{template}", context, status=code)
