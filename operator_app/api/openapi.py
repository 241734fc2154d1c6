"""The OpenAPI schema, which drf-spectacular writes from each handler's spec.

SPECTACULAR_SETTINGS is global and belongs to the project, so the schema must neither depend on it nor change it.
That rules out `SchemaGenerator`, which applies the project's hooks, title and path rules to whatever it is given.
"""

import json
import re
from functools import cache
from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ComponentRegistry
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from rest_framework.schemas.generators import EndpointEnumerator

from operator_app.api.endpoint import HandlerSpec
from operator_app.api.routes import urlpatterns
from operator_app.operations.reports import Message

_JSON = "application/json"
_ERRORS = {
    400: "The input is wrong. Beside `detail`, each wrong field has a list of messages.",
    401: "The token or session is missing or invalid.",
    403: "The user lacks the permission.",
    404: "The controller, source, object, webhook or key does not exist.",
    429: "Too many bad tokens.",
    503: "Redis or the database is needed and unavailable.",
}
_BODY_ERRORS = {
    409: "The current state does not allow it.",
    411: "The body has no Content-Length.",
    413: "The body is over 256 KiB.",
    415: "The body is not sent as JSON.",
}
# Generated clients name their classes and methods after the schema, so it keeps these names.
_PUBLISHED_NAMES = {"SourceReport": "Source", r"Paged(?=[_\[])": "Page", "Cacheentry": "CacheEntry"}


class HandlerSchema(AutoSchema):
    """Describes one method of one route."""

    def __init__(self, route: Any, method: str) -> None:
        super().__init__()
        self.route, self.view = route, route.callback.cls()
        self.handler = getattr(self.view, route.callback.actions[method])
        self.spec: HandlerSpec = self.handler.spec

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        operation: Any = super().get_operation(*args, **kwargs)
        # drf-spectacular sorts parameters by name, which would swap the arguments of a generated client's methods.
        order = [parameter.name for parameter in self.get_override_parameters()]
        operation.get("parameters", []).sort(key=lambda parameter: order.index(parameter["name"]))
        return operation

    def get_operation_id(self) -> str:
        return self.method.lower() + self.route.name.capitalize()

    def get_summary(self) -> str:
        return self.handler.__doc__

    def get_description(self) -> str:  # type: ignore[override]
        return f"Needs the permission `{self.spec.permission}`."

    def get_tags(self) -> list[str]:
        return [self.route.callback.cls.tag]

    def get_auth(self) -> list[Any]:
        return []  # The document states it once for all routes.

    def get_override_parameters(self) -> list[Any]:
        in_path = self.route.pattern.converters
        parameters = [OpenApiParameter(name, str, OpenApiParameter.PATH, allow_blank=False) for name in in_path]
        if query := self.spec.query:
            for name, field in query.model_fields.items():
                parameters.append(OpenApiParameter(name, query.field_schema(name), required=field.is_required()))
        return parameters

    def get_request_serializer(self) -> Any:
        return {_JSON: self.spec.body}

    def get_response_serializers(self) -> Any:
        errors = _ERRORS | _BODY_ERRORS if self.spec.body else _ERRORS
        return {(self.spec.status, _JSON): OpenApiResponse(self.spec.response, "Success.")} | {
            (status, _JSON): OpenApiResponse(Message, text) for status, text in errors.items()
        }

    def get_serializer_identity(self, serializer: Any, direction: str) -> str:
        # Nested models are registered by name, so one that is also a whole response would be reported as a clash.
        return serializer.__name__

    def _get_serializer_name(self, serializer: Any, *_: Any, **__: Any) -> str:
        # The inherited method adds "Patched" or "Request", as the project's settings say.
        return re.sub(r"\W", "_", serializer.__name__)


@cache
def document() -> dict[str, Any]:
    registry = ComponentRegistry()
    paths = {}
    for route in urlpatterns:
        pattern = str(route.pattern)
        path = EndpointEnumerator(urlpatterns).get_path_from_regex(pattern)
        paths[path] = {
            method: HandlerSchema(route, method).get_operation(path, pattern, "", method, registry)
            for method in ("get", "post", "put", "patch", "delete")
            if method in route.callback.actions
        }
    components = registry.build({"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}})
    text = json.dumps({"paths": paths, "components": components})
    for ours, published in _PUBLISHED_NAMES.items():
        text = re.sub(ours, published, text)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Operator", "version": "1"},
        "security": [{"token": []}],
        **json.loads(text),
    }
