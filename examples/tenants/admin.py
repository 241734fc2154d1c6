from django.contrib import admin

from examples.tenants.models import Tenant


@admin.register(Tenant)
class TenantAdmin(admin.ModelAdmin):
    list_display = ["name", "slug", "plan", "suspended"]
    list_editable = ["plan", "suspended"]
    list_filter = ["plan", "suspended"]
    search_fields = ["name", "slug"]
    prepopulated_fields = {"slug": ["name"]}
