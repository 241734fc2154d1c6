from django.contrib import admin

from examples.stores.models import Store
from operator_app.admin import RowsMixin


@admin.register(Store)
class StoreAdmin(RowsMixin, admin.ModelAdmin):
    list_display = ["name", "slug", "replicas"]
    search_fields = ["name", "slug"]
