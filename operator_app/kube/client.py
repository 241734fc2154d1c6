"""The Kubernetes API's verbs, over plain dicts.

One `Client` serves a whole process: threads share it, and a forked child keeps its credentials but opens
connections of its own. Wherever a `namespace` is taken, None or "" means cluster scope or all namespaces.
"""

import hashlib
import math
import operator
import re
import time
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial, wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar
from urllib.parse import quote

import orjson

from operator_app.core import any_json
from operator_app.core.errors import ApiError, NotFound
from operator_app.core.values import Manifest, Propagation
from operator_app.kube import failures
from operator_app.kube.connection import Answer, TooLarge
from operator_app.kube.credentials import Credentials
from operator_app.kube.failures import UnknownPath
from operator_app.kube.resource import Resource, group_version_path, is_builtin_group
from operator_app.kube.stream import Stream
from operator_app.kube.transport import Transport
from operator_app.kube.watch import Watch, WatchGroup
from operator_app.kube.written import Written

_P = ParamSpec("_P")
_T = TypeVar("_T")

JSON = "application/json"
PAGE_SIZE = 500
PAGE_BYTES = 8 << 20
TIMEOUT = 30.0
LIST_TIMEOUT = 70.0  # The server gives up after 60 s, and says why.
WATCH_GRACE = 10.0
# While a CRD comes or goes, the list of groups and the group's own path disagree for a moment.
DISCOVERY_PAUSES = (0.1, 0.7)

_METADATA = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"
_METADATA_LIST = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
_UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class ListPage(NamedTuple):
    items: list[Manifest]
    resource_version: str
    token: str  # Empty on the last page.
    size: int  # Of the answer, in bytes.


def _confirms_absence(
    verb: "Callable[Concatenate[Client, Resource, _P], _T]",
) -> "Callable[Concatenate[Client, Resource, _P], _T]":
    """A 404 that names no object becomes `NotFound` only if discovery agrees that the kind is not served."""

    @wraps(verb)
    def confirming(client: "Client", resource: Resource, /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        try:
            return verb(client, resource, *args, **kwargs)
        except UnknownPath:
            if client.resource(resource.api_version, resource.kind):
                raise
        message = f"The cluster does not serve {resource.kind} in {resource.api_version}."
        raise NotFound(message, status=404, reason="NotFound")

    return confirming


class Client:
    """Raises `ApiError` for what the server or the network did, `ConfigurationError` if it cannot log in.

    `NotFound` and None are always the API server's own word that an object, or its whole kind, is absent.
    """

    _transport_class: type[Transport] = Transport

    def __init__(
        self,
        kubeconfig: str | None = None,
        *,
        user_agent: str = "django-kube-operator",
        observe: Callable[[str, int], None] | None = None,
    ) -> None:
        """`observe(method, status)` is called after each request, with 0 when no answer came."""
        self._credentials = Credentials(kubeconfig)
        self._transport = self._transport_class(self._credentials, user_agent, observe)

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
        max_bytes: int = 0,
    ) -> bytes:
        """A `body` that is not bytes is sent as JSON. Query values that are None or "" are left out."""
        return self._send(method, _target(path, query), body, content_type, accept, timeout, max_bytes).body

    def resource(self, api_version: str, kind: str) -> Resource | None:
        """Ask discovery. None means that the server confirmed it does not serve this kind."""
        served = self._discover(api_version)
        verbs = {
            plural: {"get", "list", "watch"}.intersection(entry.get("verbs") or ())
            for plural, entry in served.items()
            if entry["kind"] == kind and "/" not in plural
        }
        if not verbs:
            return None
        # Several resources may share a kind. OpenShift lists the create-only processedtemplates before templates.
        plural = max(verbs, key=lambda plural: len(verbs[plural]))
        return Resource(
            api_version,
            kind,
            plural,
            namespaced=served[plural]["namespaced"],
            has_status=f"{plural}/status" in served,
            custom=not is_builtin_group(api_version.rpartition("/")[0]),
            watchable=verbs[plural] >= {"list", "watch"},
        )

    def confirm_removal(self, resource: Resource, namespace: str | None) -> None:
        """For a resource that has left discovery. Raises unless its own path agrees, or we may not ask."""
        other = self._discover(resource.api_version).get(resource.plural)
        if other and other["kind"] != resource.kind:  # Another kind has taken its path.
            return
        try:
            self.list_page(resource, namespace, None, limit=1, metadata_only=True)
        except ApiError as error:
            if error.status in (403, 404):
                return
            raise
        raise ApiError(
            f"Discovery leaves out {resource.kind} in {resource.api_version}, but the API server still lists it.",
            reason="StaleDiscovery",
        )

    def kinds(self, api_version: str) -> list[str]:
        return sorted({entry["kind"] for name, entry in self._discover(api_version).items() if "/" not in name})

    def get(self, resource: Resource, namespace: str | None, name: str) -> Manifest | None:
        try:
            return self._get(resource, namespace, name)
        except NotFound:
            return None

    @_confirms_absence
    def list_page(
        self,
        resource: Resource,
        namespace: str | None,
        selector: str | None,
        *,
        limit: int,
        fields: str = "",
        token: str = "",
        metadata_only: bool = False,
        max_bytes: int = 0,
    ) -> ListPage:
        """One page. A `token` that has expired raises `ApiError` 410, and a kind that is not served `NotFound`."""
        query = {"labelSelector": selector, "fieldSelector": fields, "limit": limit, "continue": token}
        accept = _METADATA_LIST if metadata_only else JSON
        try:
            body = self.request(
                "GET", resource.path(namespace), query=query, accept=accept, timeout=LIST_TIMEOUT, max_bytes=max_bytes
            )
        except NotFound as error:  # Even a namespace that does not exist has an empty list.
            raise failures.unknown_path(str(error)) from None
        answer = self._parse(body, "items")
        items, metadata = answer["items"] or [], answer["metadata"]
        for item in items:
            item["apiVersion"], item["kind"] = resource.api_version, resource.kind
        return ListPage(items, metadata.get("resourceVersion", ""), metadata.get("continue", ""), len(body))

    def pages(
        self,
        resource: Resource,
        namespace: str | None,
        selector: str | None,
        *,
        fields: str = "",
        limit: int = PAGE_SIZE,
        metadata_only: bool = False,
        send: Callable[[Callable[[], ListPage]], ListPage] = operator.call,
    ) -> Iterator[ListPage]:
        """Every page of one list, and at least one. Each request is made by passing it to `send`.

        A page has up to `limit` objects, and fewer where they would take more than `PAGE_BYTES`.
        """
        request = partial(self.list_page, resource, namespace, selector, fields=fields, metadata_only=metadata_only)
        token, count = "", limit
        while True:
            try:
                # A server that ignores `limit` ends up here with a count of 1, and is then read whole.
                page = send(partial(request, limit=count, token=token, max_bytes=PAGE_BYTES if count > 1 else 0))
            except TooLarge:
                count = max(count // 8, 1)
                continue
            yield page
            if not (token := page.token):
                return
            if page.size < PAGE_BYTES // 3:
                count = min(count * 2, limit)

    def list_all(
        self, resource: Resource, namespace: str | None = None, selector: str | None = ""
    ) -> tuple[list[Manifest], str]:
        """Every object, and the resourceVersion at which that was so."""
        pages = [*self.pages(resource, namespace, selector)]
        return [item for page in pages for item in page.items], pages[-1].resource_version

    def watch(
        self,
        resource: Resource,
        namespace: str | None,
        selector: str | None,
        resource_version: str,
        seconds: float,
        *,
        fields: str = "",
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
            "fieldSelector": fields,
            "resourceVersion": resource_version,
            "timeoutSeconds": seconds,
        }
        target = _target(resource.path(namespace), query)
        accept, patience = _METADATA if metadata_only else JSON, seconds + WATCH_GRACE
        return Watch(Stream(self._transport, target, accept, min(patience, TIMEOUT), patience), group)

    @_confirms_absence
    def create(
        self,
        resource: Resource,
        namespace: str | None,
        manifest: Manifest,
        *,
        manager: str,
        strict: bool = False,
        dry_run: bool = False,
    ) -> Written:
        """With `strict`, here and below, the server refuses an unknown field instead of dropping it."""
        query = _write_query(manager, strict) + ("&dryRun=All" if dry_run else "")
        return self._write("POST", resource.path(namespace) + query, manifest, JSON)

    @_confirms_absence
    def apply(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        manifest: Manifest,
        *,
        manager: str,
        subresource: str | None = None,
        strict: bool = False,
    ) -> Written:
        """Forced server-side apply."""
        target = f"{_object_path(resource, namespace, name, subresource)}{_write_query(manager, strict)}&force=true"
        return self._write("PATCH", target, _json_that_is_yaml(manifest), "application/apply-patch+yaml")

    @_confirms_absence
    def merge_patch(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        patch: Manifest,
        *,
        manager: str,
        subresource: str | None = None,
        strict: bool = False,
    ) -> Written:
        target = _object_path(resource, namespace, name, subresource) + _write_query(manager, strict)
        return self._write("PATCH", target, patch, "application/merge-patch+json")

    @_confirms_absence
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
        target = _object_path(resource, namespace, name, subresource) + _write_query(manager)
        return self._write("PUT", target, manifest, JSON)

    @_confirms_absence
    def delete(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        *,
        uid: str | None = None,
        resource_version: str | None = None,
        propagation: Propagation = "Background",
    ) -> Manifest:
        """The answer is a Status or the object, as the server likes."""
        preconditions = {"uid": uid or None, "resourceVersion": resource_version or None}
        options = {"propagationPolicy": propagation, "preconditions": preconditions}
        return self._write("DELETE", _object_path(resource, namespace, name), options, JSON).object

    @_confirms_absence
    def _get(self, resource: Resource, namespace: str | None, name: str) -> Manifest:
        return self._parse(self.request("GET", _object_path(resource, namespace, name)))

    def _discover(self, api_version: str) -> dict[str, dict[str, Any]]:
        path, pauses = group_version_path(api_version), iter(DISCOVERY_PAUSES)
        while True:
            try:
                return {entry["name"]: entry for entry in self._read_discovery(path, "resources")}
            except UnknownPath:
                # For an unknown group the server's 404 is plain text, like a gateway's. Its list of groups settles it.
                if not self._has_group_version(api_version):
                    return {}
                if not (pause := next(pauses, 0)):
                    raise
            time.sleep(pause)

    def _has_group_version(self, api_version: str) -> bool:
        if "/" not in api_version:
            return api_version in self._read_discovery("/api", "versions")
        groups = self._read_discovery("/apis", "groups")
        return any(one["groupVersion"] == api_version for group in groups for one in group["versions"] or ())

    def _read_discovery(self, path: str, field: str) -> list[Any]:
        try:
            return self._parse(self.request("GET", path), field)[field] or []
        except NotFound as error:
            raise failures.unknown_path(str(error)) from None

    def _write(self, method: str, target: str, body: Any, content_type: str) -> Written:
        answer = self._send(method, target, body, content_type, JSON, TIMEOUT)
        return Written(self._parse(answer.body), answer.status == 201, answer.warnings)

    def _send(
        self, method: str, target: str, body: Any, content_type: str, accept: str, timeout: float, max_bytes: int = 0
    ) -> Answer:
        headers = [f"Accept: {accept}"]
        if body is None:
            body = b""
        elif not isinstance(body, bytes):
            body = _json(body)
        if body or method != "GET":
            headers.append(f"Content-Type: {content_type}")
        return self._transport.send(method, target, headers, body, timeout, max_bytes)

    def _parse(self, answer: bytes, field: str = "kind") -> Manifest:
        # A gateway's login page, or its own JSON, must not pass for an object or an empty list.
        try:
            parsed = any_json.loads(answer)
        except ValueError:
            parsed = None
        if not isinstance(parsed, dict) or "kind" not in parsed or field not in parsed:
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
def _write_query(manager: str, strict: bool = False) -> str:
    return _target("", {"fieldManager": manager, "fieldValidation": "Strict" if strict else None})


def _json(value: Any) -> bytes:
    return any_json.dumps(value, orjson.OPT_NON_STR_KEYS)


def _json_that_is_yaml(value: Any) -> bytes:
    """The server reads an apply as YAML, which refuses some characters and takes others for line breaks."""
    body = _json(value)
    if body.isascii() and b"\x7f" not in body:
        return body
    return _UNSAFE_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", body.decode()).encode()
