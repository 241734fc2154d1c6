"""The on-call console. It joins Django's default admin site by itself; `register` adds it to another one."""

from django.contrib import admin

from operator_app import models
from operator_app.admin import audit, sections
from operator_app.admin.rows import RowsMixin

__all__ = ["RowsMixin", "register"]


def register(site: admin.AdminSite) -> None:
    site.register(models.Overview, sections.OverviewSection)
    site.register(models.Source, sections.SourceSection)
    site.register(models.Object, sections.ObjectSection)
    site.register(models.AuditEntry, audit.AuditAdmin)


register(admin.site)
