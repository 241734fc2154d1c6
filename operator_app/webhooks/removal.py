"""Deletes what the webhook servers have made. A CRD keeps its conversion, or the API server would drop fields."""

from collections.abc import Iterator
from contextlib import suppress

from operator_app.codegen.webhooks import CONFIGURATIONS, installation_name
from operator_app.core.errors import ConfigurationError, NotFound
from operator_app.core.names import SERVED_BY_ANNOTATION
from operator_app.kube.kubeconfig import own_namespace
from operator_app.manager import Manager
from operator_app.webhooks.authority import SECRET
from operator_app.webhooks.replicas import LEASE


def remove(manager: Manager, *, everything: bool) -> Iterator[str]:
    """The two configurations, or with `everything` the Lease and the Secret too. Yields what it has deleted."""
    client, name = manager.client, installation_name(manager.settings)
    namespace = own_namespace(manager.settings.kubeconfig)
    for resource in (*CONFIGURATIONS.values(), *((LEASE, SECRET) if everything else ())):
        if (live := client.get(resource, namespace, name)) is None:
            continue
        owner = live["metadata"].get("annotations", {}).get(SERVED_BY_ANNOTATION)
        if owner not in (None, f"{namespace}/{name}"):
            raise ConfigurationError(
                f"The {resource.kind} {name} belongs to {owner}; to delete it, use a context with that namespace."
            )
        with suppress(NotFound):
            client.delete(resource, namespace, name, uid=live["metadata"]["uid"])
            yield f"{resource.kind} {name}"
