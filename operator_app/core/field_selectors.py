"""Field selectors. The API server applies them; they are matched here only against what a run writes or fetches."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from operator_app.core.values import Manifest

FieldsLike: TypeAlias = str | Mapping[str, str | int | bool] | None

_TERMS = re.compile(r"(?:\\.|[^,])+", re.DOTALL)
_TERM = re.compile(r"\s*([\w.-]+)\s*(!=|==|=)((?:\\[\\,=]|[^\\=])*)", re.DOTALL)
# The built-in kinds' fields that are not simply a path, or not "" when unset: the paths to try, and the default.
_SPECIAL: dict[tuple[str, str, str], tuple[tuple[str, ...], str]] = {
    ("v1", "Pod", "spec.host"): (("spec.nodeName",), ""),
    ("v1", "Pod", "spec.hostNetwork"): (("spec.hostNetwork",), "false"),
    ("v1", "Pod", "status.podIPs"): ((), ""),
    ("v1", "Node", "spec.unschedulable"): (("spec.unschedulable",), "false"),
    ("v1", "Event", "source"): (("source.component", "reportingComponent"), ""),
    ("batch/v1", "Job", "status.successful"): (("status.succeeded",), "0"),
}


class Term(NamedTuple):
    field: str
    equal: bool
    value: str

    def matches(self, obj: Manifest) -> bool:
        paths, default = _SPECIAL.get((obj["apiVersion"], obj["kind"], self.field), ((self.field,), ""))
        actual = next(filter(None, (_text(_value_at(obj, path)) for path in paths)), default)
        return (actual == self.value) == self.equal

    def __str__(self) -> str:
        escaped = re.sub(r"[\\,=]", r"\\\g<0>", self.value)
        return f"{self.field}{'=' if self.equal else '!='}{escaped}"


@dataclass(frozen=True)
class FieldSelector:
    """Terms in a fixed order, so that equal selectors share one watch."""

    terms: tuple[Term, ...] = ()

    def matches(self, obj: Manifest) -> bool:
        return all(term.matches(obj) for term in self.terms)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __str__(self) -> str:
        return ",".join(map(str, self.terms))


def parse_fields(fields: FieldsLike) -> FieldSelector:
    """Read the syntax of kubectl's --field-selector, or a dict of fields and their values."""
    if fields is None or isinstance(fields, str):
        return _parse_text(fields or "")
    if not isinstance(fields, Mapping) or not all(isinstance(value, str | int) for value in fields.values()):
        raise ValueError(f"fields is a string such as 'status.phase=Running' or a dict of values, not {fields!r}.")
    return _parse_text(",".join(str(Term(field, True, _text(value))) for field, value in fields.items()))


@lru_cache(maxsize=256)
def _parse_text(text: str) -> FieldSelector:
    terms = set()
    for term in filter(str.strip, _TERMS.findall(text)):
        if not (match := _TERM.fullmatch(term)):
            raise ValueError(f"{term.strip()!r} in fields is not a field selector; write FIELD=VALUE or FIELD!=VALUE.")
        terms.add(Term(match[1], match[2] != "!=", re.sub(r"\\(.)", r"\1", match[3].strip())))
    return FieldSelector(tuple(sorted(terms)))


def _value_at(value: Any, path: str) -> Any:
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _text(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
