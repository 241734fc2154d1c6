"""Keeps the two webhook configurations and the CRDs' conversion as the code declares them."""

import base64
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cryptography import x509

from operator_app.codegen.naming import presumed_resource
from operator_app.codegen.webhooks import (
    CONFIGURATIONS,
    NO_SERVER_YET,
    admission_entry,
    client_config,
    conversion,
    entry_name,
    installation_name,
)
from operator_app.common.certificates import as_pem
from operator_app.core.digests import digest
from operator_app.core.errors import ApiError, ConfigurationError, Conflict
from operator_app.core.hooks import Hook, Mode
from operator_app.core.names import SERVED_BY_ANNOTATION, WEBHOOK_MANAGER
from operator_app.core.values import Manifest
from operator_app.kube.resource import CRD, Resource
from operator_app.manager import Manager
from operator_app.webhooks.replicas import Peers
from operator_app.webhooks.tls import Certificates, certificates_in

logger = logging.getLogger(__name__)


@dataclass
class Findings:
    """Of one pass."""

    problems: dict[str, str] = field(default_factory=dict)  # By a webhook's name: why it is not in force.
    error: str = ""  # One of those that needs a person.
    has_written: bool = False
    bundles: list[list[x509.Certificate]] = field(default_factory=list)  # As they were before it.

    @property
    def trusted(self) -> list[x509.Certificate]:
        listed = [one for bundle in self.bundles for one in bundle]
        return [one for one in listed if all(one in bundle for bundle in self.bundles)]


class Registration:
    def __init__(self, manager: Manager, namespace: str, certificates: Certificates) -> None:
        self._client = manager.client
        self._settings = manager.settings
        self._hooks = manager.hooks
        self._namespace = namespace
        self._name = installation_name(manager.settings)
        self._mark = {SERVED_BY_ANNOTATION: f"{namespace}/{self._name}"}
        self._certificates = certificates

    def definitions(self) -> str:
        """Differs between two replicas that would register different things."""
        entries = [
            self._entry(hook, presumed_resource(hook.kind), "enforce")
            if hook.admission
            else client_config(self._settings, hook)
            for hook in self._hooks
        ]
        return digest([entries, self._settings.webhook_cert_dir])

    def sync(self, peers: Peers, mode_of: Callable[[str], Mode]) -> Findings:
        found = Findings()
        for role, resource in CONFIGURATIONS.items():
            hooks = [hook for hook in self._hooks if hook.role == role]
            with _noting_errors(found, hooks):
                self._sync_configuration(found, resource, hooks, peers, mode_of)
        for hook in (hook for hook in self._hooks if hook.role == "convert"):
            with _noting_errors(found, [hook]):
                self._sync_crd(found, hook, peers)
        return found

    def _sync_configuration(
        self, found: Findings, resource: Resource, hooks: list[Hook], peers: Peers, mode_of: Callable[[str], Mode]
    ) -> None:
        live = self._client.get(resource, None, self._name) or {"metadata": {}}
        owner = live["metadata"].get("annotations", {}).get(SERVED_BY_ANNOTATION)
        if owner not in (None, *self._mark.values()):
            if not hooks:
                return
            raise ConfigurationError(
                f"The {resource.kind} {self._name} belongs to {owner}; set OPERATOR_WEBHOOK_NAME, or delete it."
            )
        registered = live.get("webhooks", [])
        found.bundles += (_bundle_of(one["clientConfig"]) for one in registered)
        bundle = self._ca_bundle(registered[0]["clientConfig"] if registered else {})
        wanted = []
        for hook in hooks:
            if hook not in peers.common:
                found.problems[hook.name] = "It is not registered while a server of another revision lacks it."
            elif served := self._served(found, hook):
                wanted.append(self._entry(hook, served, mode_of(hook.name)))
                wanted[-1]["clientConfig"] |= bundle
        if not peers.is_writer:
            names = {one["name"] for one in registered}
            found.problems |= {one.name: "It is not registered." for one in hooks if entry_name(one) not in names}
        elif wanted != registered:
            if "resourceVersion" not in live["metadata"]:
                empty = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": {"name": self._name}}
                self._client.apply(resource, None, self._name, empty, manager=WEBHOOK_MANAGER)
            else:
                metadata = {"resourceVersion": live["metadata"]["resourceVersion"], "annotations": self._mark}
                patch = {"metadata": metadata, "webhooks": wanted or None}
                self._client.merge_patch(resource, None, self._name, patch, manager=WEBHOOK_MANAGER)
                logger.info("Wrote the %s %s, with %d webhooks.", resource.kind, self._name, len(wanted))
            found.has_written = True

    def _sync_crd(self, found: Findings, hook: Hook, peers: Peers) -> None:
        # Not from discovery: the version that the code has as its main one may not be in the CRD yet.
        name = f"{presumed_resource(hook.kind).plural}.{hook.kind.group}"
        if (live := self._client.get(CRD, None, name)) is None:
            found.problems[hook.name] = f"There is no CRD {name}; apply what `manage.py crds` prints."
            return
        registered = live["spec"]["conversion"].get("webhook", {}).get("clientConfig", {})
        ours = client_config(self._settings, hook)
        owner = live["metadata"].get("annotations", {}).get(SERVED_BY_ANNOTATION)
        is_free = not registered or NO_SERVER_YET["service"].items() <= registered.get("service", {}).items()
        if not (is_free or ours.items() <= registered.items() or owner in self._mark.values()):
            found.problems[hook.name] = f"Another server converts {name}; to change that, apply `manage.py crds` again."
            return
        found.bundles.append(_bundle_of(registered))
        wanted = conversion(ours | self._ca_bundle(registered))
        if peers.is_writer and (wanted != live["spec"]["conversion"] or owner not in self._mark.values()):
            found.has_written = True
            version = live["metadata"]["resourceVersion"]
            if other := registered.keys() - {"caBundle", *ours}:
                # An apply cannot remove the other form of address, and a CRD may have only one.
                swap = conversion(dict.fromkeys(other) | wanted["webhook"]["clientConfig"])
                patch = {"metadata": {"resourceVersion": version}, "spec": {"conversion": swap}}
                written = self._client.merge_patch(CRD, None, name, patch, manager=WEBHOOK_MANAGER)
                version = written.object["metadata"]["resourceVersion"]
            # An apply of all of it, so that someone else's apply cannot leave half of it behind.
            metadata = {"name": name, "resourceVersion": version, "annotations": self._mark}
            applied = {
                "apiVersion": CRD.api_version,
                "kind": CRD.kind,
                "metadata": metadata,
                "spec": {"conversion": wanted},
            }
            self._client.apply(CRD, None, name, applied, manager=WEBHOOK_MANAGER)
            logger.info("Wrote the conversion of %s.", name)

    def _served(self, found: Findings, hook: Hook) -> Resource | None:
        """A typed kind is guarded from the moment that its CRD is applied, since its plural is known."""
        kind = hook.kind
        if served := self._client.resource(kind.api_version, kind.kind):
            return served
        found.problems[hook.name] = f"The cluster does not serve {kind.kind} in {kind.api_version}; install its CRD."
        return presumed_resource(kind) if kind.spec or kind.plural else None

    def _entry(self, hook: Hook, resource: Resource, mode: Mode) -> Manifest:
        return admission_entry(hook, resource, self._settings, self._namespace, mode)

    def _ca_bundle(self, config: Manifest) -> Manifest:
        registered = _bundle_of(config)
        wanted = self._certificates.bundle(registered)
        text = config.get("caBundle") if wanted == registered else base64.b64encode(as_pem(*wanted)).decode()
        return {"caBundle": text} if text else {}


@contextmanager
def _noting_errors(found: Findings, hooks: list[Hook]) -> Iterator[None]:
    try:
        yield
    except Conflict:
        found.has_written = True  # Most often another replica has, and the next pass will see.
    except (ApiError, ConfigurationError) as error:
        found.error = f"Registering failed: {error}"
        found.problems |= {hook.name: found.error for hook in hooks}
        found.bundles += [[]] if hooks else []


def _bundle_of(config: Manifest) -> list[x509.Certificate]:
    return certificates_in(base64.b64decode(config.get("caBundle", "")))
