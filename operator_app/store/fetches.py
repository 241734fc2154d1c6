"""A fetch from a polled source, as Redis knows it. Informers fetch by the clock, and runs when their data is old."""

import json
import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from operator_app.core.sources import Polled
from operator_app.store.connection import Store
from operator_app.store.specs import source_id

LEASE = 3.0
SLOW_AFTER = 2.0


@dataclass(frozen=True)
class Fetch:
    """One that a script has marked as under way. Whoever gets it has to make it, and report how it went."""

    store: Store
    source: Polled
    key: str | None  # None for the whole source.
    began: int
    token: str

    def renew(self, waited: float) -> None:
        slow = f"A fetch has been running for {waited:.0f} s." if waited >= SLOW_AFTER else None
        self._report({"lease": LEASE * 1000, "slow": slow})

    def succeed(self, values: Mapping[str, str]) -> None:
        """`values` holds JSON by key."""
        self._report({}, *(part for key, value in values.items() for part in (json.dumps(key), value)))

    def fail(self, message: str, *, hung: bool) -> bool:
        """Returns whether the source had no failure until now."""
        return bool(self._report({"error": message, "hung": hung, "jitter": random.uniform(0.8, 1.2)}))

    def _report(self, arguments: dict[str, Any], *raw: str) -> Any:
        identity = {
            "source": source_id(self.source),
            "type": self.source.type,
            "token": self.token,
            "fetch": "" if self.key is None else json.dumps(self.key),
            "began": self.began,
            "every": self.source.every * 1000,
        }
        return self.store.run("fetch_report", identity | arguments, *raw)
