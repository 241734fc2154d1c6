"""A run's reads of external sources. Reading a key again gives the same value."""

import json
from typing import Any

from operator_app.core.errors import SwitchedOff, Terminal
from operator_app.core.sources import External, Polled
from operator_app.external.values import check_key
from operator_app.reconcile.interfaces import Reader
from operator_app.store.specs import ControllerSpec


class Externals:
    def __init__(self, reader: Reader, spec: ControllerSpec) -> None:
        self._reader = reader
        self._spec = spec
        self._seen: dict[str, dict[str, str | None]] = {}  # JSON, by source name and key.
        self._read_whole: set[str] = set()

    def get(self, source: External, key: Any) -> Any:
        try:
            check_key(key, source.name)
        except (TypeError, ValueError) as error:
            raise Terminal(str(error)) from None
        seen = self._seen.setdefault(source.name, {})
        if key not in seen and source.name not in self._read_whole:
            self._read(source, key)
        return json.loads(seen.get(key) or "null")

    def list(self, source: External) -> dict[str, Any]:
        if source.type == "each":
            raise Terminal(f"{source!r} knows only the keys that were asked for; use ctx.get, or a Polling source.")
        if source.name not in self._read_whole:
            self._read(source, None)
        seen = self._seen[source.name]
        # Children are rendered from this order, so changing it would rewrite them.
        return {key: json.loads(value) for key in sorted(seen, key=json.dumps) if (value := seen[key])}

    def _read(self, source: External, key: str | None) -> None:
        ref = next((ref for ref in self._spec.sources if (ref.name, ref.type) == (source.name, source.type)), None)
        if ref is None:
            raise Terminal(f"Controller {self._spec.name!r} does not declare {source!r}; add it to its uses.")
        try:
            values = self._reader.values(ref, source, key)
        except SwitchedOff:
            assert isinstance(source, Polled)
            key = key if source.type == "each" else None
            values = self._reader.fetch_values(source, key)
        seen = self._seen.setdefault(source.name, {})
        if key is None:
            self._read_whole.add(source.name)
        for name in values if key is None else [key]:
            seen.setdefault(name, values.get(name))
