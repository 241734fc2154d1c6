"""The values of external sources. A plan fetches each once, and shares it among its runs."""

from collections.abc import Mapping

from operator_app.core.sources import External, Polled
from operator_app.external.fetching import FetchFailed, fetch_now
from operator_app.plan.rollback import Rollback


class ExternalValues:
    def __init__(self, inbound: Mapping[str, dict[str, str]], rollback: Rollback) -> None:
        self._inbound = inbound
        self._rollback = rollback
        self._fetched: dict[tuple[str, str | None], dict[str, str] | FetchFailed] = {}

    def read(self, source: External, key: str | None) -> dict[str, str]:
        """JSON by key. There may be more keys than the one asked for."""
        if not isinstance(source, Polled):
            return self._inbound.get(source.name, {})
        key = key if source.type == "each" else None
        if (source.name, key) not in self._fetched:
            self._fetched[source.name, key] = self._fetch(source, key)
        if isinstance(answer := self._fetched[source.name, key], FetchFailed):
            raise FetchFailed(str(answer)) from answer.__cause__
        return answer

    def _fetch(self, source: Polled, key: str | None) -> dict[str, str] | FetchFailed:
        # A fetch has a thread of its own, and so its own connections to SQL.
        try:
            return fetch_now(source, key, lambda waited: None, around=self._rollback.transaction)
        except FetchFailed as error:
            return error
