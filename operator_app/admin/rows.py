"""`RowsMixin`: the operator's view of each row, in the model's own admin."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.contrib import admin, messages
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.utils import quote, unquote
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template import loader
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from operator_app.admin import actions
from operator_app.admin.forms import ActionForm
from operator_app.admin.objects import worst_first
from operator_app.admin.page import error_messages
from operator_app.apps import project_manager
from operator_app.core.controller import Controller
from operator_app.core.errors import ConfigurationError
from operator_app.operations import objects, reports, rows
from operator_app.operations.access import Perm
from operator_app.operations.errors import DoesNotExist, InvalidInput
from operator_app.operations.snapshot import Snapshot
from operator_app.store.errors import StoreError

if TYPE_CHECKING:
    _Base = admin.ModelAdmin[Any]
else:
    _Base = object


class StateFilter(admin.SimpleListFilter):
    title = "operator state"
    parameter_name = "operator_state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        self._controller: Controller = model_admin._controller
        return [(state, state) for state in reports.OBJECT_STATES]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() is None:
            return queryset
        state = next((one for one in reports.OBJECT_STATES if one == self.value()), None)
        if state is None:
            raise IncorrectLookupParameters
        try:
            return queryset.filter(pk__in=[*rows.pks_in_state(Snapshot(project_manager()), self._controller, state)])
        except StoreError:  # The list warns of it.
            return queryset.none()


class RowsMixin(_Base):
    """Put it before `ModelAdmin`. Set `controller` to a name if the model's rows have several."""

    controller: str | None = None

    class Media:
        css = {"all": ["operator_app/console.css"]}

    @cached_property
    def _controller(self) -> Controller:
        table, found = self.model._meta.concrete_model, project_manager().controllers.values()
        own = [one for one in found if one.rows and one.rows.model._meta.concrete_model is table]
        if len(chosen := [one for one in own if self.controller in (None, one.name)]) != 1:
            fix = f"set its controller to one of {', '.join(one.name for one in own)}" if own else "declare one"
            raise ConfigurationError(f"{type(self).__name__} needs one controller with Rows({self.opts.label}); {fix}.")
        return chosen[0]

    def get_list_display(self, request: HttpRequest) -> Any:
        return _including(super().get_list_display(request), "operator_state")

    def get_list_filter(self, request: HttpRequest) -> Any:
        return _including(super().get_list_filter(request), StateFilter)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        """A form would put back the status that it was loaded with."""
        return _including(super().get_readonly_fields(request, obj), *self._status_field())

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist, snapshot = super().get_changelist_instance(request), Snapshot(project_manager())
        try:
            states = rows.states_of(snapshot, self._controller, [str(row.pk) for row in changelist.result_list])
        except StoreError:
            states = None
        for row in changelist.result_list:
            row._operator_state = "unknown" if states is None else states.get(str(row.pk), "unwatched")
        if request.method == "GET" and not rows.is_running(snapshot, self._controller):
            warning = f"The controller {self._controller.name} cannot run now, so these states may be out of date."
            messages.warning(request, warning, fail_silently=True)
        return changelist

    @admin.display(description="Operator")
    def operator_state(self, row: Model) -> str:
        state = getattr(row, "_operator_state", "unknown")
        return format_html('<span class="op"><span class="op-state op-{0}">{0}</span></span>', state)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        response: Any = super().render_change_form(request, context, *args, **kwargs)
        row = context.get("original")
        if row and not context.get("add") and not context.get("is_popup") and actions.is_allowed(request, Perm.VIEW):
            names = response.template_name
            base = loader.select_template([names] if isinstance(names, str) else names)
            response.context_data.update(operator=self._panel(request, row), operator_base=base)
            response.template_name = "operator_app/admin/row.html"
        return response

    def get_urls(self) -> list[URLPattern]:
        view = transaction.non_atomic_requests(self.admin_site.admin_view(require_POST(self._act)))
        return [path("<path:object_id>/operator/", view, name=self._url_name("operator")), *super().get_urls()]

    def _act(self, request: HttpRequest, object_id: str) -> HttpResponse:
        row = self.get_object(request, unquote(object_id))
        if row is None:
            raise Http404
        if not self.has_view_or_change_permission(request, row):
            raise PermissionDenied
        try:
            actions.perform(request)
        except InvalidInput as invalid:
            messages.error(request, " ".join(error_messages(invalid)))
        except actions.Unconfirmed:
            messages.error(request, "That needs a confirmation; do it in the operator's own pages.")
        return HttpResponseRedirect(self._url("change", row))

    def _panel(self, request: HttpRequest, row: Model) -> dict[str, Any]:
        snapshot, controller = Snapshot(project_manager()), self._controller
        panel = {
            "controller": controller.name,
            "now": snapshot.overview.now,
            "may": {perm.name.lower(): actions.is_allowed(request, perm) for perm in Perm},
            "action_form": ActionForm(),
            "action_url": self._url("operator", row),
        }
        try:
            address = rows.address_of(snapshot, controller, str(row.pk))
            panel["key"] = "{namespace}/{name}".format_map(address)
            found = objects.get_object(snapshot, controller.name, **address)
        except (DoesNotExist, StoreError) as error:
            return panel | {"why": str(error)}
        return panel | {"object": found, "why": found.why, "children": worst_first(found.children)}

    def _status_field(self) -> list[str]:
        declared = self._controller.rows
        return [declared.status] if declared and declared.status else []

    def _url_name(self, page: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{page}"

    def _url(self, page: str, row: Model) -> str:
        return reverse(f"admin:{self._url_name(page)}", args=[quote(row.pk)], current_app=self.admin_site.name)


def _including(given: Collection[Any], *more: Any) -> list[Any]:
    return [*given, *(one for one in more if one not in given)]
