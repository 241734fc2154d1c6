"""Values pushed to an `Inbound` source. They are in SQL before the answer, so they outlive Redis."""

from operator_app.external.values import encode_value
from operator_app.manager import Manager
from operator_app.models import InboundValue
from operator_app.operations.errors import DoesNotExist, InvalidInput
from operator_app.operations.inputs import Push
from operator_app.operations.publishing import deciding


def push(manager: Manager, source: str, pushed: Push) -> str:
    inbound = [name for name, declared in manager.external_sources.items() if declared.type == "inbound"]
    if source not in inbound:
        raise DoesNotExist.among("inbound source", source, inbound)
    try:
        text = "" if pushed.value is None else encode_value(pushed.value, source, pushed.key)
    except ValueError as error:
        raise InvalidInput({"value": [str(error)]}) from None
    with deciding(manager.store) as version:
        InboundValue.objects.update_or_create(
            source=source, key=pushed.key, defaults={"value": text, "version": version}
        )
    return "The value is stored." if text else "The key is removed."
