"""The operator's routes: `include("operator_app.urls")` at the root of a project."""

from django.urls import path

from operator_app.api import docs, health, metrics, routes

app_name = "operator_app"
urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("metrics", metrics.Metrics.as_view(), name="metrics"),
    path(f"{routes.PREFIX}schema/", docs.SchemaView.as_view(), name="schema"),
    path(f"{routes.PREFIX}docs/", docs.DocsView.as_view(), name="docs"),
    *routes.urlpatterns,
]
