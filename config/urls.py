from django.urls import include, path

urlpatterns = [path("", include("operator_app.project.urls"))]
