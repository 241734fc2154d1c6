"""CEL rules that an author puts on a model, for the API server to enforce."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from operator_app.core.errors import ConfigurationError

_Model = TypeVar("_Model", bound=type)

# The keys under which they reach a model's JSON schema, from which `codegen` makes the CRD's rules.
RULES, IMMUTABLE = "x-rules", "x-immutable"
_OF_MODEL = "__operator_rules__"


@dataclass(frozen=True)
class Rule:
    """Write `Annotated[T, Rule(...)]` on a field, or `@Rule(...)` on a model. `self` is the value."""

    expression: str
    message: str

    def __post_init__(self) -> None:
        for name, text in (("expression", self.expression), ("message", self.message)):
            if not isinstance(text, str) or not text.strip():
                raise ConfigurationError(f"A Rule's {name} must be text, and not {text!r}.")

    def __call__(self, model: _Model) -> _Model:
        if not isinstance(model, type):
            raise ConfigurationError(f"@Rule goes on a model class, not on {model!r}; on a field, use Annotated.")
        setattr(model, _OF_MODEL, (self, *vars(model).get(_OF_MODEL, ())))
        return model

    def __get_pydantic_json_schema__(self, schema: Any, handler: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        return with_rules(handler(schema), [self])


class Immutable:
    """Write `Annotated[T, Immutable]` on a field that keeps the value, or the absence, that it was created with."""

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        return handler(schema) | {IMMUTABLE: True}


def rules_of(model: type) -> list[Rule]:
    """Those of its bases too."""
    return [rule for one in reversed(model.__mro__) for rule in vars(one).get(_OF_MODEL, ())]


def with_rules(schema: dict[str, Any], rules: list[Rule]) -> dict[str, Any]:
    added = [{"rule": rule.expression, "message": " ".join(rule.message.split())} for rule in rules]
    return schema | {RULES: [*schema.get(RULES, ()), *added]} if added else schema
