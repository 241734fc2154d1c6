"""A run's reads of external sources: never older than the primary's last run (G2), and steady within this one."""

import json
import time
from typing import Any

from operator_app.core.errors import Parked, Terminal
from operator_app.core.sources import External, Polled
from operator_app.reconcile.gateway import Gateway
from operator_app.reconcile.view import View
from operator_app.store.fetching import FLIGHT_LEASE, FetchFailed, encode_key, fetch_and_store, fetch_now
from operator_app.store.runs import Session


class Externals:
    def __init__(self, session: Session, gateway: Gateway, view: View) -> None:
        self._session = session
        self._gateway = gateway
        self._view = view
        self._seen: dict[str, dict[str, str | None]] = {}  # Encoded values by source name and encoded key.
        self._whole: set[str] = set()

    def get(self, source: External, key: Any) -> Any:
        try:
            entry = encode_key(key, source.name)
        except (TypeError, ValueError) as error:
            raise Terminal(str(error)) from None
        seen = self._seen.setdefault(source.name, {})
        if entry not in seen and source.name not in self._whole:
            self._read(source, entry)
        return json.loads(seen.get(entry) or "null")

    def list(self, source: External) -> dict[str, Any]:
        if source.type == "each":
            raise Terminal(f"{source!r} knows only the keys that were asked for; use ctx.get, or a Polling source.")
        if source.name not in self._whole:
            self._read(source, None)
        return {json.loads(key): json.loads(value) for key, value in sorted(self._seen[source.name].items()) if value}

    def _read(self, source: External, entry: str | None) -> None:
        use = next(
            (use for use in self._view.plan.sources if (use.name, use.type) == (source.name, source.type)),
            None,
        )
        if use is None:
            raise Terminal(f"Controller {self._view.plan.name!r} does not declare {source!r}; add it to its uses.")
        fetch = entry if entry and source.type == "each" else ""
        every = source.every * 1000 if isinstance(source, Polled) else None
        started = time.monotonic()
        while True:
            status, *answer = self._session.read_value(
                use.id, type=source.type, entry=entry, every=every, flight_lease=FLIGHT_LEASE * 1000
            )
            if status in (b"ok", b"failed"):
                self._view.subscriptions.add(answer[0].decode())
            if status == b"ok":
                flat = [part.decode() for part in answer[1]]
                return self._keep(source, entry, dict(zip(flat[::2], flat[1::2], strict=True)))
            assert isinstance(source, Polled)
            if status == b"off":
                return self._keep(source, fetch or None, fetch_now(source, fetch, lambda _: self._gateway.wait(0)))
            if status == b"parked":
                raise Parked(f"it needs {source.name}, which is not synced")
            if status == b"failed":
                raise FetchFailed(answer[1].decode())
            if status == b"fetch":
                session = self._session
                fetch_and_store(
                    session.store,
                    source,
                    fetch,
                    answer[0],
                    session.claim.token,
                    lambda: self._gateway.wait(0),
                )
            else:
                self._gateway.wait(min(0.002 + (time.monotonic() - started) / 10, 0.1))

    def _keep(self, source: External, entry: str | None, values: dict[str, str]) -> None:
        seen = self._seen.setdefault(source.name, {})
        if entry is None:
            self._whole.add(source.name)
        for key in values if entry is None else [entry]:
            seen.setdefault(key, values.get(key))
