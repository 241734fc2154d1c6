"""The Kubernetes API's verbs, over plain dicts.

One `Client` serves a whole process: threads share it, and a forked child keeps its credentials but opens
connections of its own. Wherever a `namespace` is taken, None or "" means cluster scope or all namespaces.
"""

import hashlib
import math
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote

import orjson

from operator_app.core.errors import ApiError, NotFound
from operator_app.core.values import Manifest
from operator_app.kube import failures
from operator_app.kube.credentials import Credentials
from operator_app.kube.resource import Resource, group_version_path, is_builtin_group
from operator_app.kube.stream import Stream
from operator_app.kube.transport import Transport
from operator_app.kube.watch import Watch, WatchGroup

JSON = "application/json"
PAGE_SIZE = 500
TIMEOUT = 30.0
LIST_TIMEOUT = 70.0  # The server gives up after 60 s, and says why.
WATCH_GRACE = 10.0

_METADATA = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"
_METADATA_LIST = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
_UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class ListPage(NamedTuple):
    items: list[Manifest]
    resource_version: str
    token: str  # Empty on the last page.


class Written(NamedTuple):
    object: Manifest
    created: bool


class Client:
    """Raises `ApiError` for what the server or the network did, `ConfigurationError` if it cannot log in."""

    def __init__(
        self,
        kubeconfig: str | None = None,
        *,
        user_agent: str = "django-kube-operator",
        observe: Callable[[str, int], None] | None = None,
    ) -> None:
        """`observe(method, status)` is called after each request, with 0 when no answer came."""
        self._credentials = Credentials(kubeconfig)
        self._transport = Transport(self._credentials, user_agent, observe)

    def prepare(self) -> None:
        """Start logging in, in the background, so that the first request need not wait as long."""
        self._credentials.prepare()

    def close(self) -> None:
        """Close the idle connections. The client stays usable."""
        self._transport.close()

    @property
    def server(self) -> str:
        return self._credentials.current().endpoint.url

    def cluster_identity(self) -> dict[str, str]:
        """What tells this cluster from others: its address, and kube-system's uid if we may read that."""
        endpoint = self._credentials.current().endpoint
        address = repr((endpoint.url, endpoint.authority)).encode()
        identity = {"address": hashlib.sha256(address).hexdigest()[:16]}
        try:
            namespace = self._parse(self.request("GET", "/api/v1/namespaces/kube-system", timeout=3))
        except ApiError as error:
            if error.status not in (403, 404):
                raise
            return identity
        return {**identity, "uid": namespace["metadata"]["uid"]}

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        content_type: str = JSON,
        accept: str = JSON,
        timeout: float = TIMEOUT,
    ) -> bytes:
        """A `body` that is not bytes is sent as JSON. Query values that are None or "" are left out."""
        return self._send(method, _target(path, query), body, content_type, accept, timeout)[1]

    def resource(self, api_version: str, kind: str) -> Resource | None:
        """Ask discovery. None means that the server confirmed it does not serve this kind."""
        served = self._discover(api_version)
        for plural, entry in served.items():
            if entry["kind"] == kind and "/" not in plural:
                custom = not is_builtin_group(api_version.rpartition("/")[0])
                return Resource(api_version, kind, plural, entry["namespaced"], f"{plural}/status" in served, custom)
        return None

    def kinds(self, api_version: str) -> list[str]:
        return sorted({entry["kind"] for name, entry in self._discover(api_version).items() if "/" not in name})

    def get(self, resource: Resource, namespace: str | None, name: str) -> Manifest | None:
        try:
            return self._parse(self.request("GET", _object_path(resource, namespace, name)))
        except NotFound:
            return None

    def list_page(
        self,
        resource: Resource,
        namespace: str | None,
        selector: str | None,
        *,
        limit: int,
        token: str = "",
        metadata_only: bool = False,
    ) -> ListPage:
        """One page. A `token` that has expired raises `ApiError` 410: start the list again."""
        query = {"labelSelector": selector, "limit": limit, "continue": token}
        accept = _METADATA_LIST if metadata_only else JSON
        answer = self._parse(
            self.request("GET", resource.path(namespace), query=query, accept=accept, timeout=LIST_TIMEOUT)
        )
        items, metadata = answer.get("items") or [], answer["metadata"]
        for item in items:
            item["apiVersion"], item["kind"] = resource.api_version, resource.kind
        return ListPage(items, metadata.get("resourceVersion", ""), metadata.get("continue", ""))

    def list_all(
        self, resource: Resource, namespace: str | None = None, selector: str | None = ""
    ) -> tuple[list[Manifest], str]:
        """Every object, and the resourceVersion at which that was so."""
        items: list[Manifest] = []
        token = ""
        while True:
            page = self.list_page(resource, namespace, selector, limit=PAGE_SIZE, token=token)
            items += page.items
            if not (token := page.token):
                return items, page.resource_version

    def watch(
        self,
        resource: Resource,
        namespace: str | None,
        selector: str | None,
        resource_version: str,
        seconds: float,
        *,
        metadata_only: bool = False,
        group: WatchGroup | None = None,
    ) -> Watch:
        """Open a watch that the server ends after `seconds`, rounded up.

        With `metadata_only`, objects arrive with the kind PartialObjectMetadata. With a `group`, this returns at
        once: the watch opens during the group's `wait`, and a refusal is raised by `read`.
        """
        seconds = max(math.ceil(seconds), 1)  # Zero would mean the server's own half hour or more.
        query = {
            "watch": True,
            "allowWatchBookmarks": True,
            "labelSelector": selector,
            "resourceVersion": resource_version,
            "timeoutSeconds": seconds,
        }
        target = _target(resource.path(namespace), query)
        accept, patience = _METADATA if metadata_only else JSON, seconds + WATCH_GRACE
        return Watch(Stream(self._transport, target, accept, min(patience, TIMEOUT), patience), group)

    def create(self, resource: Resource, namespace: str | None, manifest: Manifest, *, manager: str) -> Written:
        return self._write("POST", resource.path(namespace) + _managed_by(manager), manifest, JSON)

    def apply(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        manifest: Manifest,
        *,
        manager: str,
        subresource: str | None = None,
    ) -> Written:
        """Forced server-side apply."""
        target = f"{_object_path(resource, namespace, name, subresource)}{_managed_by(manager)}&force=true"
        return self._write("PATCH", target, _json_that_is_yaml(manifest), "application/apply-patch+yaml")

    def merge_patch(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        patch: Manifest,
        *,
        manager: str,
        subresource: str | None = None,
    ) -> Written:
        target = _object_path(resource, namespace, name, subresource) + _managed_by(manager)
        return self._write("PATCH", target, patch, "application/merge-patch+json")

    def replace(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        manifest: Manifest,
        *,
        manager: str,
        subresource: str | None = None,
    ) -> Written:
        target = _object_path(resource, namespace, name, subresource) + _managed_by(manager)
        return self._write("PUT", target, manifest, JSON)

    def delete(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        *,
        uid: str | None = None,
        resource_version: str | None = None,
    ) -> Manifest:
        """Delete, dependents in the background. The answer is a Status or the object, as the server likes."""
        preconditions = {"uid": uid or None, "resourceVersion": resource_version or None}
        options = {"propagationPolicy": "Background", "preconditions": preconditions}
        return self._write("DELETE", _object_path(resource, namespace, name), options, JSON).object

    def _discover(self, api_version: str) -> dict[str, dict[str, Any]]:
        try:
            answer = self._parse(self.request("GET", group_version_path(api_version)))
        except NotFound:
            return {}
        return {entry["name"]: entry for entry in answer.get("resources") or ()}

    def _write(self, method: str, target: str, body: Any, content_type: str) -> Written:
        status, answer = self._send(method, target, body, content_type, JSON, TIMEOUT)
        return Written(self._parse(answer), status == 201)

    def _send(
        self, method: str, target: str, body: Any, content_type: str, accept: str, timeout: float
    ) -> tuple[int, bytes]:
        headers = [f"Accept: {accept}"]
        if body is None:
            body = b""
        elif not isinstance(body, bytes):
            body = _json(body)
        if body or method != "GET":
            headers.append(f"Content-Type: {content_type}")
        answer = self._transport.send(method, target, headers, body, timeout)
        return answer.status, answer.body

    def _parse(self, answer: bytes) -> Manifest:
        # A gateway's login page, or its own JSON, must not pass for an object or an empty list.
        try:
            parsed = orjson.loads(answer)
        except orjson.JSONDecodeError:
            parsed = None
        if not isinstance(parsed, dict) or "kind" not in parsed:
            raise self._not_kubernetes()
        return parsed

    def _not_kubernetes(self) -> ApiError:
        cause = "what came back is not a Kubernetes object; check the server's URL"
        return failures.unreachable(self._credentials.current().endpoint, cause)


def _object_path(resource: Resource, namespace: str | None, name: str, subresource: str | None = None) -> str:
    if name is None:  # It would address the collection, and a delete would empty it.
        raise ValueError(f"None cannot be the name of a {resource.kind}.")
    return resource.path(namespace, name, subresource)


def _target(path: str, query: Mapping[str, Any] | None) -> str:
    if not query:
        return path
    pairs = "&".join(
        f"{quote(key)}={str(value).lower() if isinstance(value, bool) else quote(str(value), safe='')}"
        for key, value in query.items()
        if value is not None and value != ""
    )
    return f"{path}{'&' if '?' in path else '?'}{pairs}" if pairs else path


@lru_cache(maxsize=256)
def _managed_by(manager: str) -> str:
    return f"?fieldManager={quote(manager, safe='')}"


def _json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS)


def _json_that_is_yaml(value: Any) -> bytes:
    """The server reads an apply as YAML, which refuses some characters and takes others for line breaks."""
    body = _json(value)
    if body.isascii() and b"\x7f" not in body:
        return body
    return _UNSAFE_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", body.decode()).encode()
