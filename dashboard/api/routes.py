"""The routes for the box's lists, cameras and health. Each docstring is its summary in the OpenAPI document."""

from flask import Blueprint, Response, current_app

from dashboard import cameras as camera_pages
from dashboard.api import schemas
from dashboard.api.openapi import document_of, operation
from dashboard.api.schemas import Json, dumped
from dashboard.current import appliance, database
from dashboard.inputs import json_body
from dashboard.permissions import is_admin, reviewer, user
from dashboard.system import VERSION
from device.store import lists, pauses

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")


@blueprint.get("/openapi.json")
@reviewer
def document() -> Json:
    return document_of(current_app, VERSION)


@blueprint.get("/lists")
@reviewer
@operation(schemas.Lists)
def list_lists() -> Json:
    """List the lists that people are on."""
    return dumped(schemas.Lists, {"lists": lists.everyone(database())})


@blueprint.get("/cameras")
@reviewer
@operation(schemas.CameraList)
def list_cameras() -> Json:
    """List this box's cameras, and how each is doing."""
    withheld = {} if is_admin() else {"address": None}
    shown = [
        camera.as_json() | {"status": state.status, "problem": state.problem} | withheld
        for camera, state in camera_pages.with_states()
    ]
    return dumped(schemas.CameraList, {"cameras": shown})


@blueprint.put("/cameras/<camera_id>/pause")
@operation(None, body=schemas.NewPause)
def pause_camera(camera_id: str) -> Response:
    """Pause a camera, or give its pause another end."""
    pauses.pause(database(), camera_pages.stored_camera(camera_id).id, user().id, json_body(schemas.NewPause).until)
    return Response(status=204)


@blueprint.delete("/cameras/<camera_id>/pause")
@operation(None)
def resume_camera(camera_id: str) -> Response:
    """Watch a paused camera again."""
    pauses.resume(database(), camera_pages.stored_camera(camera_id).id, user().id)
    return Response(status=204)


@blueprint.get("/health")
@reviewer
@operation("application/json")
def get_health() -> Json:
    """How the box is doing. It is the payload of the MQTT topic `health`."""
    return appliance().health(database())
