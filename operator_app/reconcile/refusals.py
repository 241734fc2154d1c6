"""Tells the refusals of a write that no retry can mend, and says what does mend them."""

import re
import textwrap
from collections.abc import Iterator
from typing import Any

from operator_app.core.errors import ApiError, Refused, Unchangeable
from operator_app.core.values import Manifest

# How the server begins the part of its message that names an unknown field, or a value of the wrong type.
_BAD_FIELD = re.compile(
    r"strict decoding error: |json: (?=cannot unmarshal )|failed to create typed patch object \(.*?\): "
)
_NOT_MENDED_BY_REMOVAL = re.compile("immutable|may not change|Required value")
# How the built-in kinds word it, and a CRD's rule that has no message.
_IMMUTABLE = re.compile(
    r"immutable|(may not|cannot) (change|be changed)|updates to .* are forbidden|failed rule: self == oldSelf$", re.I
)
MAX_CAUSE_LENGTH, MAX_CAUSES = 160, 3


def as_refused(error: ApiError, what: str, sent: Manifest, live: Manifest | None) -> Refused | None:
    """`live` is the object that `sent` was applied to, if it was."""
    if error.status not in (400, 422, 500):
        return None
    reason = _bad_field(error) or (live and _field_in_the_way(error, sent, live))
    if not reason:
        return None
    message = f"The API server refuses {what}: {reason}"
    return Refused(message, status=error.status, reason=error.reason, details=error.details)


def is_from_webhook(error: ApiError) -> bool:
    return str(error).startswith("admission webhook ")


def says_immutable(error: ApiError) -> bool:
    """A webhook's words do not count: it may depend on other objects, and answer otherwise the next time."""
    return not is_from_webhook(error) and any(_IMMUTABLE.search(text) for _, text in _causes(error))


def may_be_transition_rule(error: ApiError) -> bool:
    """A CRD's rule can have any message. A policy's refusal names no field."""
    causes = () if is_from_webhook(error) else error.details.get("causes") or ()
    return bool(causes) and all(
        one.get("field") and one.get("reason") in ("FieldValueInvalid", "FieldValueForbidden") for one in causes
    )


def as_unchangeable(error: ApiError, what: str, advice: str) -> Unchangeable:
    message = f"{what} cannot be changed in place: {in_short(error)}. {advice}."
    return Unchangeable(message, status=error.status, reason=error.reason, details=error.details)


def in_short(error: ApiError) -> str:
    """The fields and what is wrong with them, without the values, which can fill pages."""
    causes = sorted(_causes(error), key=lambda cause: not _IMMUTABLE.search(cause[1]))
    texts = dict.fromkeys(f"{field}: {text}" for field, text in causes) or [str(error)]
    return "; ".join(textwrap.shorten(text, MAX_CAUSE_LENGTH, placeholder=" ...") for text in [*texts][:MAX_CAUSES])


def _causes(error: ApiError) -> Iterator[tuple[str, str]]:
    for cause in error.details.get("causes") or () if error.status == 422 else ():
        if field := cause.get("field"):
            # A Pod's has a diff from its second line on. In the first, the value ends at the last quote or bracket.
            text = str(cause.get("message")).partition("\n")[0]
            yield field, re.sub(r"""^Invalid value: (.*["}\])]|\S+): |^Forbidden: """, "", text)


def _bad_field(error: ApiError) -> str | None:
    # What comes before the match can be a copy of the whole object.
    *before, fields = _BAD_FIELD.split(str(error))
    return f"{' '.join(fields.split())}. Spell each field as in YAML, or add it to the CRD." if before else None


def _field_in_the_way(error: ApiError, sent: Manifest, live: Manifest) -> str | None:
    """An apply removes only its own fields, so a default such as `rollingUpdate` stays when the `type` changes."""
    for cause in error.details.get("causes") or ():
        *parents, name = str(cause.get("field")).split(".")
        wanted, actual = _dict_at(sent, parents), _dict_at(live, parents)
        if name in wanted or name not in actual or _NOT_MENDED_BY_REMOVAL.search(str(cause.get("message"))):
            continue
        changed = {key: part for key, part in wanted.items() if isinstance(part, str) and actual.get(key) != part}
        if changed:
            patch: Manifest = {**changed, name: None}
            for parent in reversed(parents):
                patch = {parent: patch}
            return (
                f"the live object has {cause['field']}, which your manifest does not set, and which does not go with "
                f"the new {' and '.join(changed)}. If the object exists, call ctx.patch(obj, {patch}) before ctx.apply."
            )
    return None


def _dict_at(document: Any, path: list[str]) -> dict[str, Any]:
    for key in path:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}
