"""The permissions, and the groups that `migrate` makes of them."""

from enum import StrEnum
from typing import Any

from django.apps import AppConfig
from django.apps import apps as global_apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db import router
from django.db.migrations import Migration


class Perm(StrEnum):
    VIEW = "operator_app.view_operator"
    SWITCH = "operator_app.switch_source"
    RELIST = "operator_app.relist_source"
    PAUSE = "operator_app.pause_object"
    RECONCILE = "operator_app.reconcile_object"
    LIMIT = "operator_app.change_rate_limit"
    PUSH = "operator_app.push_inbound"
    APPROVE = "operator_app.approve_prunes"
    ROLLOUT = "operator_app.control_rollout"
    WEBHOOK = "operator_app.switch_webhook"


# Prefixed, since a project may have an "operator" group that means something else.
GROUPS: dict[str, list[Perm]] = {
    "operator-app viewer": [Perm.VIEW],
    "operator-app operator": [perm for perm in Perm if perm is not Perm.PUSH],
    "operator-app pusher": [Perm.PUSH],
}
# The permissions that each migration brought. A group that exists gains its share of them with that migration.
_ADDED_BY = {"0002_held_prunes": {Perm.APPROVE, Perm.ROLLOUT}, "0006_webhooks": {Perm.WEBHOOK}}


def create_groups(app_config: AppConfig, using: str, **options: Any) -> None:
    """Apart from new permissions, a group that exists is left as its administrators have made it."""
    migrated = options.get("apps", global_apps)
    try:
        for model in ("auth.Group", "contenttypes.ContentType", "operator_app.Overview"):
            migrated.get_model(model)
    except LookupError:
        return  # Only some apps are migrated so far, and a group made now would stay empty.
    create_permissions(app_config, using=using, **options)
    if not router.allow_migrate_model(using, Group):
        return
    plan: list[tuple[Migration, bool]] = options.get("plan") or []
    applied = [one.name for one, undone in plan if one.app_label == app_config.label and not undone]
    added = {perm for name in applied for perm in _ADDED_BY.get(name, ())}
    ours = Permission.objects.using(using).filter(content_type__app_label=app_config.label)
    for name, granted in GROUPS.items():
        group, is_new = Group.objects.using(using).get_or_create(name=name)
        codenames = [perm.partition(".")[2] for perm in granted if is_new or perm in added]
        group.permissions.add(*ours.filter(codename__in=codenames))
