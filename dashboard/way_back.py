"""A record's page remembers the filter of the listing that led to it, so that erasing the record leads back there."""

from collections.abc import Collection
from typing import Any
from urllib.parse import parse_qsl

from flask import Blueprint, has_request_context, request
from pydantic import BaseModel


def remember_filter(blueprint: Blueprint, views: Collection[str]) -> None:
    """From the blueprint's `index` on, links to these views carry its query as `back`."""

    @blueprint.url_defaults
    def carry(endpoint: str, values: dict[str, Any]) -> None:
        if has_request_context() and request.blueprint == blueprint.name and endpoint.partition(".")[2] in views:
            at_index = request.endpoint == f"{blueprint.name}.index"
            back = request.query_string.decode(errors="replace") if at_index else request.args.get("back")
            values.setdefault("back", back or None)


def remembered_filter(model: type[BaseModel]) -> dict[str, str]:
    return {key: value for key, value in parse_qsl(request.args.get("back", "")) if key in model.model_fields}
