"""The operator's routes: `include("operator_app.urls")` at the root of a project."""

from django.urls import path

from operator_app.api import health, metrics, openapi, views

app_name = "operator_app"
urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("metrics", metrics.Metrics.as_view(), name="metrics"),
    path("api/v1/schema/", openapi.Schema.as_view(), name="schema"),
    path("api/v1/docs/", openapi.Docs.as_view(), name="docs"),
    *(
        path(f"api/v1/{route}", view.as_view(), name=view.__name__.removesuffix("View").lower())
        for route, view in views.ROUTES.items()
    ),
]
