"""The operator's routes: `include("operator_app.urls")` at the root of a project."""

from django.urls import URLPattern, URLResolver

urlpatterns: list[URLPattern | URLResolver] = []
