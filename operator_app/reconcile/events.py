"""Kubernetes Events about the primary. They are only informative, so a failure to post one never fails a run."""

import logging
import secrets
import time

from operator_app.core import names
from operator_app.core.digests import digest
from operator_app.core.errors import ApiError
from operator_app.core.rows import ROW
from operator_app.core.values import Manifest
from operator_app.reconcile.interfaces import Writer
from operator_app.reconcile.memo import Memo
from operator_app.reconcile.redaction import Redactor, RunLog
from operator_app.store.entries import Entry


class Events:
    def __init__(self, controller: str, writer: Writer, memo: Memo, redact: Redactor, log: RunLog) -> None:
        self._component = names.field_manager(controller)
        self._writer = writer
        self._memo = memo
        self._redact = redact
        self._log = log
        self._queued: list[tuple[str, str, bool, str]] = []

    def add(self, reason: str, message: str, warning: bool, about: str = "") -> None:
        """`about` tells it from an earlier Event with the same text."""
        self._queued.append((str(reason), str(message), warning, about))

    def post(self, primary: Entry) -> None:
        """Leaves out what the last run posted too, so that a converged object costs no request (G7)."""
        queued, self._queued = self._queued, []
        for reason, text, warning, about in queued:
            message = self._redact(text, 1000)
            said = digest([primary.head.spec, reason, message, warning, about])
            if not self._memo.recall(said):
                self._memo.add(said)
                self._send(primary.manifest(), self._redact(reason, 120), message, warning)

    def _send(self, obj: Manifest, reason: str, message: str, warning: bool) -> None:
        if obj["apiVersion"] == ROW.api_version:  # The cluster has no object that the Event could be about.
            self._log.log(logging.WARNING if warning else logging.INFO, "%s: %s", reason, message)
            return
        metadata, now = obj["metadata"], time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": f"{metadata['name'][:200].rstrip('-.')}.{secrets.token_hex(8)}"},
            "involvedObject": {
                "apiVersion": obj["apiVersion"],
                "kind": obj["kind"],
                **{field: metadata[field] for field in ("namespace", "name", "uid") if field in metadata},
            },
            "reason": reason,
            "message": message,
            "type": "Warning" if warning else "Normal",
            "source": {"component": self._component},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        try:
            self._writer.post_event(metadata.get("namespace", "default"), event)
        except ApiError as error:
            self._log.warning("The Event %s was not posted: %s", reason, error)
