"""Marks Deployments ready, because with no kubelet nothing else ever would."""

import json
import logging
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from operator_app.core.errors import ApiError

log = logging.getLogger(__name__)

READY_ANNOTATION = "sandbox.operator-app.io/ready"
COUNTS = ("replicas", "readyReplicas", "availableReplicas", "updatedReplicas")
CONDITIONS = {"Available": "MinimumReplicasAvailable", "Progressing": "NewReplicaSetAvailable"}


class DeploymentMarker:
    """A thread that lists and watches, and lists again whenever the watch ends.

    It never resumes a watch, so it needs no special handling for an API server restart or an etcd restore.
    """

    def __init__(self, kubeconfig: Path) -> None:
        # Imported here, so that users of Process alone do not load the Kubernetes client.
        from operator_app.kube.client import Client

        self._client = Client(kubeconfig=str(kubeconfig))
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sandbox-deployments", daemon=True)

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
                log.debug("Deployments cannot be marked ready for now: %s", error)
            except Exception:
                log.exception("Marking Deployments ready failed, and will be tried again.")
            self._stopping.wait(0.2)

    def _follow(self) -> None:
        resource = self._client.resource("apps/v1", "Deployment")
        if resource is None:  # The API server is still starting.
            return
        deployments, version = self._client.list_all(resource)
        for deployment in deployments:
            self._mark(deployment)
        with self._client.watch(resource, None, "", version, 300) as watch:
            for batch in watch:
                for event in batch:
                    if event["type"] == "ERROR" or self._stopping.is_set():
                        return
                    if event["type"] in ("ADDED", "MODIFIED"):
                        self._mark(event["object"])

    def _mark(self, deployment: dict[str, Any]) -> None:
        metadata, status = deployment["metadata"], deployment.get("status", {})
        if metadata.get("annotations", {}).get(READY_ANNOTATION) == "false":
            return
        wanted = dict.fromkeys(COUNTS, deployment["spec"].get("replicas", 1))
        wanted["observedGeneration"] = metadata["generation"]
        if all(status.get(field, 0) == value for field, value in wanted.items()):
            return
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        common = {
            "status": "True",
            "message": "Marked ready by the sandbox, which runs no pods.",
            "lastUpdateTime": now,
            "lastTransitionTime": now,
        }
        conditions = [{"type": type_, "reason": reason, **common} for type_, reason in CONDITIONS.items()]
        patch = {
            # The Deployment may have been annotated, or replaced, since this event.
            "metadata": {"resourceVersion": metadata["resourceVersion"]},
            "status": {**wanted, "unavailableReplicas": None, "conditions": conditions},
        }
        try:
            self._client.request(
                "PATCH",
                f"/apis/apps/v1/namespaces/{metadata['namespace']}/deployments/{metadata['name']}/status",
                query={"fieldManager": "sandbox"},
                body=json.dumps(patch).encode(),
                content_type="application/merge-patch+json",
                timeout=10,
            )
        except ApiError as error:
            if error.status not in (404, 409):  # After those two, a newer event is on its way.
                raise
