"""The rules for input. REST and the admin's forms both validate with these models."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from operator_app.models import AuditEntry
from operator_app.operations.errors import InvalidInput
from operator_app.operations.reports import NamespaceState, ObjectState

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32


def _reject_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("It may not hold a NUL character")
    return text


def _limit_depth(value: Any) -> Any:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [part for part in level if isinstance(part, dict | list)]
        if not containers:
            return value
        level = [part for one in containers for part in (one.values() if isinstance(one, dict) else one)]
    raise ValueError(f"It is nested past the depth limit of {MAX_DEPTH} levels")


Text: TypeAlias = Annotated[str, Field(max_length=1000), AfterValidator(_reject_nul)]
# A filter. What is pasted into one often has spaces around it.
Term: TypeAlias = Annotated[Text, AfterValidator(str.strip)]
LowerCaseTerm: TypeAlias = Annotated[Term, AfterValidator(str.lower)]
RowNumber: TypeAlias = Annotated[str, Field(pattern=r"^[0-9]{0,18}$")]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    @classmethod
    def field_schema(cls, name: str) -> dict[str, Any]:
        """The JSON schema of a field in a query string or a form. Neither has a null: the field is left out."""
        schema = cls.model_json_schema()["properties"][name]
        return schema["anyOf"][0] if "anyOf" in schema else schema


class Reasoned(Input):
    reason: Text | None = None
    """For the audit list."""


class WebhookChange(Reasoned):
    mode: Literal["enforce", "warn", "off"]
    """With `warn`, a refusal becomes a warning. With `off`, no function is called."""


class Switch(Reasoned):
    """It needs `enabled`, `writes` or both."""

    enabled: bool | None = None
    writes: bool | None = None
    """False makes runs leave the objects of this kind as they are."""


class NamespaceChange(Reasoned):
    enabled: bool | None
    """True adds it, false switches it off, and null leaves it to the code and the settings."""


class NewRate(Input):
    # Without examples, the REST docs would fill in the minimums, which all but stop a controller.
    burst: int = Field(ge=1, le=1_000_000, examples=[10])
    per_second: float = Field(ge=0.0001, le=1_000_000, examples=[1])


class RateLimitChange(Reasoned):
    rate_limit: NewRate | None
    """Null restores the limit in the code."""


class Approval(Reasoned):
    """With neither `ids` nor `kind`, it approves all that are held now."""

    # Neither may be empty or null, or a script whose search found nothing would approve everything.
    ids: Annotated[list[Text], Field(min_length=1, max_length=1000, default_factory=list)]
    """Only the held prunes with these ids."""
    kind: Annotated[Text, Field(min_length=1)] = ""
    """Only the held prunes of this kind, such as `ConfigMap`."""


class RolloutDecision(Reasoned):
    revision: Text | None = None
    """If given, the request is refused unless the rollout is that of this revision."""


class Push(Input):
    key: Annotated[str, Field(min_length=1, max_length=255), AfterValidator(_reject_nul)]
    value: Annotated[Any, AfterValidator(_limit_depth)]
    """Any JSON, nested up to 32 levels. Null removes the key."""


class Paging(Input):
    limit: int = Field(default=100, ge=1, le=1000)
    cursor: Text = ""
    """Taken from `next`."""


class Search(Paging):
    search: Term = ""
    """Any part of the key, in either case."""


class ObjectFilter(Search):
    state: ObjectState | None = None
    namespace: LowerCaseTerm = ""


class NamespaceFilter(Search):
    state: NamespaceState | None = None


class HeldFilter(Paging):
    cursor: RowNumber = ""
    kind: Term = ""
    primary: Term = ""
    """As `namespace/name`."""


class AuditFilter(Paging):
    cursor: RowNumber = ""
    controller: LowerCaseTerm = ""
    target: Term = ""
    user: Term = ""
    action: Literal[*AuditEntry.Action.values] | None = None  # type: ignore[valid-type]


class Key(Input):
    key: Text


_I = TypeVar("_I", bound=Input)
_MESSAGES = {
    "missing": "This field is required",
    "extra_forbidden": "There is no such field",
    "model_type": "Input should be a JSON object",
}


def from_json(model: type[_I], data: Any) -> _I:
    return _validate(model, data, strict=True)


def from_text(model: type[_I], fields: Mapping[str, Any]) -> _I:
    """Validate a query string. Numbers may be text, and an empty field counts as missing."""
    return _validate(model, {name: value for name, value in fields.items() if value != ""}, strict=False)


def message(error: Mapping[str, Any]) -> str:
    return _MESSAGES.get(error["type"], error["msg"].removeprefix("Value error, ")) + "."


def _validate(model: type[_I], data: Any, *, strict: bool) -> _I:
    try:
        return model.model_validate(data, strict=strict)
    except ValidationError as failure:
        fields: dict[str, list[str]] = {}
        for error in failure.errors(include_input=False)[:20]:
            fields.setdefault(".".join(map(str, error["loc"]))[:100] or "body", []).append(message(error))
        raise InvalidInput(fields) from None
