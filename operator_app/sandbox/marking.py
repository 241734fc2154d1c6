"""Marks workloads ready, because with no kubelet nothing else ever would."""

import logging
import threading
from pathlib import Path

from operator_app.core.errors import ApiError
from operator_app.core.kind import Kind
from operator_app.core.values import Manifest
from operator_app.kube.resource import Resource
from operator_app.sandbox.statuses import has_ended, ready_status

log = logging.getLogger(__name__)

READY_ANNOTATION = "sandbox.operator-app.io/ready"
DEPLOYMENT = Kind("apps/v1", "Deployment")
OTHER_WORKLOADS = (Kind("apps/v1", "StatefulSet"), Kind("apps/v1", "DaemonSet"), Kind("batch/v1", "Job"))


def awaits_marking(obj: Manifest) -> bool:
    metadata, status = obj["metadata"], obj.get("status", {})
    if metadata.get("annotations", {}).get(READY_ANNOTATION) == "false":
        return False
    if obj["kind"] == "Job":
        return not (obj["spec"].get("suspend") or has_ended(obj))
    return any(status.get(field, 0) != value for field, value in ready_status(obj).items() if isinstance(value, int))


class Marker:
    """A thread that lists and watches, and lists again whenever the watch ends.

    It never resumes a watch, so it needs no special handling for an API server restart or an etcd restore.
    """

    def __init__(self, kubeconfig: Path, kind: Kind) -> None:
        # Imported here, so that users of Process alone do not load the Kubernetes client.
        from operator_app.kube.client import Client

        self._client = Client(kubeconfig=str(kubeconfig))
        self._kind = kind
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"sandbox-{kind.kind}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Ask the thread to end. It ends once its watch closes, which happens when the API server stops."""
        self._stopping.set()

    def join(self) -> None:
        if self._thread.is_alive():
            self._thread.join(timeout=5)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._follow()
            except ApiError as error:
                log.debug("A %s cannot be marked ready for now: %s", self._kind.kind, error)
            except Exception:
                log.exception("Marking a %s ready failed, and will be tried again.", self._kind.kind)
            self._stopping.wait(0.2)

    def _follow(self) -> None:
        resource = self._client.resource(self._kind.api_version, self._kind.kind)
        if resource is None:  # The API server is still starting.
            return
        objects, version = self._client.list_all(resource)
        for obj in objects:
            self._mark(resource, obj)
        with self._client.watch(resource, None, "", version, 300) as watch:
            for batch in watch:
                for event in batch:
                    if event["type"] == "ERROR" or self._stopping.is_set():
                        return
                    if event["type"] in ("ADDED", "MODIFIED"):
                        self._mark(resource, event["object"])

    def _mark(self, resource: Resource, obj: Manifest) -> None:
        if not awaits_marking(obj):
            return
        metadata = obj["metadata"]
        # It may have been annotated, or replaced, since this event.
        patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": ready_status(obj)}
        try:
            self._client.merge_patch(
                resource, metadata["namespace"], metadata["name"], patch, manager="sandbox", subresource="status"
            )
        except ApiError as error:
            if error.status not in (404, 409):  # After those two, a newer event is on its way.
                raise
