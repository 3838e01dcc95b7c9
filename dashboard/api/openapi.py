"""The OpenAPI document, made from the routes and their schemas so that it cannot fall behind them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from flask import Flask
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from dashboard.api.schemas import Error, Multipart
from dashboard.permissions import View, marking

Schema = type[BaseModel]
REFERENCE = "#/components/schemas/{model}"


@dataclass(frozen=True)
class Operation:
    gives: Schema | str | None
    """A schema, a media type, or nothing."""
    query: Schema | None
    body: Schema | None
    status: int


class _PublishedNames(GenerateJsonSchema):
    def normalize_name(self, name: str) -> str:
        return _published(super().normalize_name(name))


def _published(name: str) -> str:
    """The class `HitJson` is the schema `Hit`."""
    return name.removesuffix("Json")


def operation(
    gives: Schema | str | None, query: Schema | None = None, body: Schema | None = None, status: int = 200
) -> Callable[[View], View]:
    return marking(operation=Operation(gives, query, body, status if gives else 204))


def document_of(app: Flask, version: str) -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    used: set[Schema] = {Error}
    for rule in app.url_map.iter_rules():
        view = app.view_functions[rule.endpoint]
        if described := getattr(view, "operation", None):
            (method,) = set(rule.methods or ()) - {"HEAD", "OPTIONS"}
            path = re.sub(r"<(\w+)>", r"{\1}", rule.rule)
            paths.setdefault(path, {})[method.lower()] = _operation(view, described, sorted(rule.arguments))
            used |= {one for one in (described.gives, described.body) if isinstance(one, type)}
    ordered: list[Any] = [(one, "serialization") for one in sorted(used, key=lambda schema: schema.__name__)]
    _, schemas = models_json_schema(ordered, ref_template=REFERENCE, schema_generator=_PublishedNames)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Doorsight", "version": version},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas["$defs"], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(view: Callable[..., Any], described: Operation, arguments: list[str]) -> dict[str, Any]:
    asked = described.query.model_json_schema()["properties"] if described.query else {}
    result = {
        "operationId": view.__name__,
        "summary": view.__doc__,
        "description": f"Needs the {getattr(view, 'role', 'admin')} role.",
        "parameters": [
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in arguments
        ]
        + [{"name": name, "in": "query", "schema": schema} for name, schema in asked.items()],
        "responses": {
            str(described.status): {"description": "Done", "content": _content(described.gives)},
            "default": {"description": "Refused", "content": _content(Error)},
        },
    }
    return result | ({"requestBody": {"required": True, "content": _content(described.body)}} if described.body else {})


def _content(schema: Schema | str | None) -> dict[str, Any]:
    if not isinstance(schema, type):
        return {schema: {}} if schema else {}
    media = "multipart/form-data" if issubclass(schema, Multipart) else "application/json"
    return {media: {"schema": {"$ref": REFERENCE.format(model=_published(schema.__name__))}}}
