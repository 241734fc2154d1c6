from django.contrib import admin

from operator_app.admin import RowsMixin
from tests.rows.shop.models import Stall, Store


@admin.register(Store, Stall)
class ShopAdmin(RowsMixin, admin.ModelAdmin):
    list_display = ["text"]
