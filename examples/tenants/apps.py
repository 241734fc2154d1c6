from importlib import import_module

from django.apps import AppConfig


class TenantsConfig(AppConfig):
    name = "examples.tenants"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        import_module(f"{self.name}.operators")  # Every process that saves a Tenant needs its signal receiver.
