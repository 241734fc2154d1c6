"""Watches CustomResourceDefinitions, so that sources hear at once when theirs comes, changes or goes."""

import logging
import threading
import time
from collections import Counter

from operator_app.common.backoff import backoff
from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.core.values import Manifest
from operator_app.kube.client import Client
from operator_app.kube.resource import CRD, Resource
from operator_app.kube.watch import Watch

logger = logging.getLogger(__name__)


class CrdWatch:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.watching = False  # When false, sources fall back on asking discovery.
        self.changes: Counter[str] = Counter()  # By API group.
        self._stamps: dict[str, str] = {}
        self._started = threading.Lock()
        self._stopping = threading.Event()
        self._watch: Watch | None = None

    def start(self) -> None:
        """Called by each source of a custom kind; an operator with none never asks for CRDs."""
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._work, name="crd-watch", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        if watch := self._watch:
            watch.close()

    def stamp(self, resource: Resource) -> str | None:
        """Differs whenever the CRD's schema may have."""
        return self._stamps.get(f"{resource.plural}.{resource.group}") if self.watching else None

    def _work(self) -> None:
        failures, logged = 0, False
        while not self._stopping.is_set():
            try:
                version = self._list()
                while not self._stopping.is_set():
                    version = self._follow(version)
                    failures = 0
            except (ApiError, ConfigurationError) as error:
                self.watching = False
                failures += 1
                forbidden = isinstance(error, ApiError) and error.status == 403
                if forbidden and not logged:
                    logged = True
                    logger.info("CRDs may not be watched, so discovery is asked every few seconds instead.")
                self._stopping.wait(60 if forbidden else backoff(failures, error, first=0.5, maximum=15))

    def _list(self) -> str:
        stamps: dict[str, str] = {}
        for page in self._client.pages(CRD, None, None, limit=100, metadata_only=True):
            stamps |= {item["metadata"]["name"]: _stamp(item) for item in page.items}
        changed = {name for name, _ in stamps.items() ^ self._stamps.items()}
        self._stamps = stamps
        self.changes.update(name.partition(".")[2] for name in changed)
        return page.resource_version

    def _follow(self, version: str) -> str:
        opened = time.monotonic()
        with self._client.watch(CRD, None, None, version, 300, metadata_only=True) as watch:
            self.watching, self._watch = True, watch
            if self._stopping.is_set():
                return version
            for event in (event for batch in watch for event in batch):
                metadata = event["object"]["metadata"]
                version = metadata["resourceVersion"]
                if event["type"] == "BOOKMARK":
                    continue
                if event["type"] == "DELETED":
                    self._stamps.pop(metadata["name"], None)
                else:
                    self._stamps[metadata["name"]] = _stamp(event["object"])
                self.changes[metadata["name"].partition(".")[2]] += 1
        self._stopping.wait(max(0.0, opened + 1 - time.monotonic()))
        return version


def _stamp(definition: Manifest) -> str:
    return f"{definition['metadata']['uid']}:{definition['metadata'].get('generation')}"
