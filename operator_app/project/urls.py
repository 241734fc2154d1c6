from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

admin.autodiscover()
admin.site.index_template = "operator_app/admin/index.html"
admin.site.site_header = admin.site.site_title = "Operator"
admin.site.index_title = "Home"
admin.site.site_url = None

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("", include("operator_app.urls")),
]
