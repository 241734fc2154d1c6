"""The OpenAPI schema, made from the specs that the routes enforce, and the page that shows it."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from pydantic.json_schema import GenerateJsonSchema, models_json_schema
from rest_framework.request import Request
from rest_framework.response import Response

from operator_app.api.endpoint import Endpoint, HandlerSpec
from operator_app.api.views import ROUTES
from operator_app.operations.reports import Message

_ERRORS = {
    "400": "The input is wrong. Beside `detail`, each wrong field has a list of messages.",
    "401": "No token or session, or a bad one.",
    "403": "The user lacks the permission.",
    "404": "There is no such thing.",
    "429": "Too many bad tokens.",
    "503": "Redis or the database is needed and unavailable.",
}
_BODY_ERRORS = {
    "409": "It makes no sense in the present state.",
    "411": "The body has no Content-Length.",
    "413": "The body is over 256 KiB.",
    "415": "The body is not sent as JSON.",
}


class _PublishedNames(GenerateJsonSchema):
    def normalize_name(self, name: str) -> str:
        return super().normalize_name(name.replace("SourceReport", "Source").replace("Paged", "Page"))


class Schema(Endpoint):
    def get(self, request: Request) -> Response:
        root = reverse("operator_app:status").removesuffix("/api/v1/status/")
        return Response({**_document(), "servers": [{"url": root or "/"}]})


class Docs(Endpoint):
    def get(self, request: Request) -> HttpResponse:
        return render(request._request, "operator_app/docs.html")


@cache
def _document() -> dict[str, Any]:
    specs = [method.spec for _, _, _, method in _methods()]
    models = dict.fromkeys([Message, *(model for one in specs for model in (one.response, one.body) if model)])
    references, definitions = models_json_schema(
        [(model, "validation") for model in models],
        ref_template="#/components/schemas/{model}",
        schema_generator=_PublishedNames,
    )
    content = {model: {"application/json": {"schema": schema}} for (model, _), schema in references.items()}
    paths: dict[str, dict[str, Any]] = {}
    for route, view, verb, method in _methods():
        paths.setdefault("/api/v1/" + re.sub(r"<(\w+)>", r"{\1}", route), {})[verb] = {
            "operationId": f"{verb}{view.__name__.removesuffix('View')}",
            "summary": method.__doc__ or "",
            "tags": [re.findall(r"status|controllers|sources|objects|audit|inbound", route)[-1]],
            **_operation(route, method.spec, content),
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Operator", "version": "1"},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _methods() -> Iterator[tuple[str, type[Endpoint], str, Any]]:
    for route, view in ROUTES.items():
        yield from ((route, view, verb, getattr(view, verb)) for verb in ("get", "post", "patch") if verb in vars(view))


def _operation(route: str, spec: HandlerSpec, content: dict[Any, Any]) -> dict[str, Any]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name in re.findall(r"<(\w+)>", route)
    ]
    query = spec.query.model_json_schema() if spec.query else {}
    for name, schema in query.get("properties", {}).items():
        # A query string has no null: the parameter is left out instead.
        spelled = schema["anyOf"][0] if "anyOf" in schema else schema
        parameters.append(
            {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": spelled}
        )
    errors = _ERRORS | _BODY_ERRORS if spec.body else _ERRORS
    operation = {
        "description": f"Needs the permission `{spec.permission}`.",
        "parameters": parameters,
        "responses": {
            str(spec.status): {"description": "Success.", "content": content[spec.response]},
            **{code: {"description": text, "content": content[Message]} for code, text in errors.items()},
        },
    }
    if spec.body:
        is_required = any(field.is_required() for field in spec.body.model_fields.values())
        operation["requestBody"] = {"required": is_required, "content": content[spec.body]}
    return operation
