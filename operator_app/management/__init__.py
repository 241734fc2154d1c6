"""`migrate` and `flush` import this package before they send `post_migrate`."""

from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.dispatch import receiver


@receiver(post_migrate)
def _create_groups(app_config: AppConfig, **options: Any) -> None:
    if app_config.name == "operator_app":
        from operator_app.operations.access import create_groups

        create_groups(app_config, **options)
