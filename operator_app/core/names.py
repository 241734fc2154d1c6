"""The names written into users' clusters. They can never change: stored objects depend on them."""

DOMAIN = "operator-app.io"
OWNER_ANNOTATION = f"{DOMAIN}/owner"
PAUSE_ANNOTATION = f"{DOMAIN}/paused"
CHILDREN_PREFIX = f"children.{DOMAIN}/"
FINALIZER_PREFIX = f"{DOMAIN}/"
MANAGER_PREFIX = "operator-app/"
ROW_UID_PREFIX = "row-"
WEBHOOK_MANAGER = "operator-app-webhooks"
SERVED_BY_ANNOTATION = f"{DOMAIN}/served-by"
MIGRATED_ANNOTATION = f"{DOMAIN}/migrated"


def finalizer(controller: str) -> str:
    return FINALIZER_PREFIX + controller


def field_manager(controller: str) -> str:
    return MANAGER_PREFIX + controller
