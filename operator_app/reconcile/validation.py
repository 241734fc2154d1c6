"""`ctx.spec`, validated by the Kind's pydantic model."""

from typing import TYPE_CHECKING, Any

from operator_app.core import any_json
from operator_app.core.errors import Terminal
from operator_app.core.kind import Kind

if TYPE_CHECKING:
    from pydantic import ValidationError


def validated_spec(kind: Kind, spec: Any) -> Any:
    if kind.spec is None:
        return spec
    from pydantic import ValidationError  # Only operators with typed specs pay for the import.

    try:
        # As JSON, so that a strict model still takes a date or an enum from text.
        return kind.spec.model_validate_json(any_json.dumps(spec))
    except ValidationError as error:
        raise Terminal("; ".join(f"{path}: {problem}" for path, problem in problems_of(error))) from None


def problems_of(error: "ValidationError", part: str = "spec") -> list[tuple[str, str]]:
    """Each as a path and a message. Neither holds the value."""
    return [
        (part + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in one["loc"]), one["msg"])
        for one in error.errors()
    ]
