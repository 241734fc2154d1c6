"""Values pushed to an `Inbound` source. They are in SQL before the answer, so they outlive Redis."""

from django.db.models import Count, Sum
from django.db.models.functions import Length

from operator_app.core.sources import External, Inbound
from operator_app.external.values import encode_value
from operator_app.manager import Manager
from operator_app.models import InboundValue
from operator_app.operations.errors import DoesNotExist, InvalidInput, WrongState
from operator_app.operations.inputs import Push
from operator_app.operations.publishing import deciding


def push(manager: Manager, source: str, pushed: Push) -> str:
    inbound = {name: one for name, one in manager.external_sources.items() if isinstance(one, Inbound)}
    if source not in inbound:
        raise DoesNotExist.among("inbound source", source, inbound)
    try:
        text = "" if pushed.value is None else encode_value(pushed.value, source, pushed.key)
    except ValueError as error:
        raise InvalidInput({"value": [str(error)]}) from None
    with deciding(manager.store) as version:
        if text:
            _require_room(inbound[source], pushed.key, text)
        InboundValue.objects.update_or_create(
            source=source, key=pushed.key, defaults={"value": text, "version": version}
        )
    return "The value is stored." if text else "The key is removed."


def _require_room(source: Inbound, key: str, text: str) -> None:
    """Only growth is refused, so a source that is over its limit can still be updated and emptied."""
    rows = InboundValue.objects.filter(source=source.name).exclude(value="")
    # Stored JSON is ASCII, so its length is its size in bytes.
    before = rows.filter(key=key).values_list(Length("value"), flat=True).first()
    if before is not None and len(text) <= before:
        return
    used = rows.aggregate(keys=Count("pk"), bytes=Sum(Length("value"), default=0))
    if before is None and used["keys"] >= source.max_keys:
        limit, setting = f"{source.max_keys:,} keys", "max_keys"
    elif used["bytes"] - (before or 0) + len(text) > source.max_bytes:
        limit, setting = f"{source.max_bytes:,} bytes of values", "max_bytes"
    else:
        return
    raise WrongState(
        f"The value is not stored, because {source.name} would exceed its limit of {limit}; "
        f"push null to remove keys, or raise {setting} where the source is declared."
    )


def stored_values(source: External, key: str | None) -> dict[str, str]:
    """JSON by key, from SQL. A `key` of None asks for all."""
    rows = InboundValue.objects.filter(source=source.name).exclude(value="")
    return dict((rows if key is None else rows.filter(key=key)).values_list("key", "value"))
