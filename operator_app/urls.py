"""The operator's routes: `include("operator_app.urls")` at the root of a project."""

from django.urls import path

from operator_app.api import health

app_name = "operator_app"
urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
]
