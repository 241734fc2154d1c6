"""The other versions in which a custom kind is served."""

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from operator_app.core.errors import declaring
from operator_app.core.values import Manifest, check_function, check_model

if TYPE_CHECKING:
    from pydantic import BaseModel

MAX_WARNING_LENGTH = 256


@dataclass(frozen=True)
class Version:
    """`to_main` and `from_main` take and return a whole object. The main version is the Kind's own.

    Without `status`, its status is like the main version's. `deprecated` is True, or the warning that its users get.
    """

    name: str
    spec: "type[BaseModel]"
    to_main: Callable[[Manifest], Manifest]
    from_main: Callable[[Manifest], Manifest]
    _: KW_ONLY
    status: "type[BaseModel] | None" = None
    deprecated: bool | str | None = None

    def __post_init__(self) -> None:
        with declaring(f"Version {self.name!r}"):
            if not isinstance(self.name, str) or not re.fullmatch(r"[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?", self.name):
                raise ValueError("its name must be like 'v2' or 'v1beta1', with no group.")
            check_model(self.spec, "its spec")
            if self.status is not None:
                check_model(self.status, "its status")
            for role in ("to_main", "from_main"):
                check_function(getattr(self, role), role, ("obj",))
            text = self.deprecated
            is_warning = isinstance(text, str) and 0 < len(text) <= MAX_WARNING_LENGTH and text.isprintable()
            if not (is_warning or isinstance(text, bool | None)):
                raise ValueError(f"deprecated must be True, or one line of up to {MAX_WARNING_LENGTH} characters.")


def checked_versions(written: Any, api_version: str, *, has_spec: bool) -> tuple[Version, ...]:
    if not isinstance(written, list | tuple) or not all(isinstance(one, Version) for one in written):
        raise ValueError(f"versions must be a list of Version(name, spec, to_main, from_main), not {written!r}.")
    names = [api_version.rpartition("/")[2], *(one.name for one in written)]
    if len({*names}) < len(names):
        raise ValueError(f"its versions are {', '.join(names)}; name each once, and leave the Kind's own out.")
    if written and not has_spec:
        raise ValueError("versions go into the CRD that is made from spec=; add that, or remove them.")
    return tuple(written)
