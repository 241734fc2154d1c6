"""The REST routes, all of which are in the OpenAPI schema."""

from typing import Any

from django.urls import path
from rest_framework.routers import SimpleRouter

from operator_app.api import views

PREFIX = "api/v1/"


class Router(SimpleRouter):
    """Names its routes `objects`, `object` and `pause`, not `object-list`, `object-detail` and `object-pause`."""

    routes = [
        route._replace(name=route.name.replace("-list", "s").replace("-detail", "").removeprefix("{basename}-"))
        for route in SimpleRouter.routes
    ]

    def get_lookup_regex(self, viewset: Any, lookup_prefix: str = "") -> str:
        # DRF's lookup is one part of the path, and an object's address has two.
        return viewset.lookup


router = Router(use_regex_path=False)
router.register(f"{PREFIX}controllers", views.ControllerViewSet, "controller")
router.register(f"{PREFIX}controllers/<controller>/sources", views.SourceViewSet, "source")
router.register(f"{PREFIX}controllers/<controller>/namespaces", views.NamespaceViewSet, "namespace")
router.register(f"{PREFIX}controllers/<controller>/objects", views.ObjectViewSet, "object")
router.register(f"{PREFIX}webhooks", views.WebhookViewSet, "webhook")

urlpatterns: list[Any] = [
    path(f"{PREFIX}status/", views.StatusViewSet.as_view({"get": "retrieve"}), name="status"),
    *router.urls,
    path(f"{PREFIX}audit/", views.AuditViewSet.as_view({"get": "list"}), name="audit"),
    path(f"{PREFIX}inbound/<name>/", views.InboundViewSet.as_view({"post": "push"}), name="inbound"),
]
