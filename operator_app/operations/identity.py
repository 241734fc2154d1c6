"""Which SQL database this is. Workers ask, so this loads none of the other operations."""

from django.db import connections

from operator_app.models import Installation


def database_identity() -> str | None:
    """For a worker, which goes on whatever SQL does. None if it cannot be read."""
    try:
        found = Installation.objects.filter(pk=1).first()
    except Exception:
        return None
    finally:
        connections.close_all()
    return found.identity.hex if found else None
