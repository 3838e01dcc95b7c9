"""Cameras: adding, testing and editing them, zones, the placement aid and walk tests."""

from flask import Blueprint, jsonify, render_template, request
from flask.typing import ResponseReturnValue

from dashboard.answers import done
from dashboard.charts import placement
from dashboard.current import appliance, database, found
from dashboard.live import preview
from dashboard.permissions import user
from device.capture.camera import CameraState, first_frame
from device.capture.onvif import discovery
from device.capture.onvif.streams import Stream, streams
from device.capture.source import parse_source
from device.recognition.outcomes import View
from device.service.survey import WALK_TEST_SECONDS
from device.store import audit, cameras, certificates, people
from device.store.cameras import CameraRecord
from device.store.database import has
from models.errors import UserError

blueprint = Blueprint("cameras", __name__, url_prefix="/cameras")


@blueprint.get("")
def index() -> str:
    return render_template("cameras.html", cameras=with_states())


@blueprint.get("/new")
def new() -> str:
    return render_template("camera_new.html")


@blueprint.post("")
def add() -> ResponseReturnValue:
    return _added(request.form["address"])


@blueprint.post("/test")
def test() -> ResponseReturnValue:
    address = request.form["address"]
    known = cameras.find(database(), request.form["camera_id"]) if "camera_id" in request.form else None
    address = cameras.with_password(known, address) if known else address
    with certificates.pinning(database()) as pins:
        frame = first_frame(parse_source(address), appliance().settings.decoder, pins=pins)
    frame = frame.corrected(known.correction) if known else frame
    for watched in appliance().cameras.watched.values():
        if watched.camera and watched.record.address == address:
            watched.camera.wake()  # it may be waiting out a refused login
    return jsonify(result=render_template("_tested.html", size=frame.size, picture=preview(View(frame, ()))))


@blueprint.post("/onvif/discover")
def discover() -> ResponseReturnValue:
    return jsonify(result=render_template("_discovered.html", found=discovery.discover(discovery.MULTICAST)))


@blueprint.post("/onvif/streams")
def list_streams() -> ResponseReturnValue:
    return jsonify(result=render_template("_streams.html", streams=_streams()))


@blueprint.post("/onvif")
def add_stream() -> ResponseReturnValue:
    """The camera is asked again, so that its password never has to be written into a page."""
    if not (chosen := [one for one in _streams() if one.shown == request.form["stream"]]):
        raise UserError("The camera no longer offers that stream. List its streams again.")
    return _added(chosen[0].address)


@blueprint.get("/<camera_id>")
def show(camera_id: str) -> str:
    camera = found(_all().get(camera_id), "camera")
    stored = has(database(), "cameras", camera.id)
    return render_template("camera.html", camera=camera, stored=stored, survey=survey(camera.id))


@blueprint.get("/<camera_id>/survey")
def survey(camera_id: str) -> str:
    surveyed = appliance().survey
    walks = surveyed.walks(camera_id)
    place = (camera := _all().get(camera_id)) and camera.pinned_as
    return render_template(
        "_survey.html",
        camera_id=camera_id,
        state=_state(camera_id),
        pinned=place and certificates.pinned(database()).get(place),
        refused=place and appliance().cameras.pins.refused.get(place),
        placement=placement(surveyed.samples(camera_id)),
        seconds_left=surveyed.walk_test_seconds_left(camera_id),
        test_minutes=WALK_TEST_SECONDS // 60,
        walks=[(walk, walk.match and people.get(database(), walk.match.person)) for walk in walks],
    )


@blueprint.post("/<camera_id>")
def edit(camera_id: str) -> ResponseReturnValue:
    cameras.edit(database(), camera_id, user().id, name=request.form["name"], address=request.form["address"])
    return done("Saved.", ".show", camera_id=camera_id)


@blueprint.post("/<camera_id>/correction")
def correct(camera_id: str) -> ResponseReturnValue:
    cameras.correct(database(), camera_id, user().id, request.form["rotation"], request.form["pixel_aspect"])
    return done("Picture saved.", ".show", camera_id=camera_id)


@blueprint.post("/<camera_id>/zone")
def set_zone(camera_id: str) -> ResponseReturnValue:
    cameras.set_zone(database(), camera_id, request.form["corners"], user().id)
    return done("Zone saved.", ".show", camera_id=camera_id)


@blueprint.post("/<camera_id>/certificate/<fingerprint>")
def accept(camera_id: str, fingerprint: str) -> ResponseReturnValue:
    """The fingerprint is the one that the admin saw, whatever the camera has shown since."""
    place = found(found(_all().get(camera_id), "camera").pinned_as, "certificate")
    certificates.accept(database(), place, fingerprint, user().id)
    return done("Certificate accepted.", ".show", camera_id=camera_id)


@blueprint.post("/<camera_id>/walk-test")
def walk_test(camera_id: str) -> ResponseReturnValue:
    camera, starting = found(_all().get(camera_id), "camera"), "start" in request.form
    audit.record(database(), user().id, "start walk test" if starting else "end walk test", camera.id)
    surveyed = appliance().survey
    (surveyed.start_walk_test if starting else surveyed.stop_walk_test)(camera.id)
    return jsonify()


@blueprint.post("/<camera_id>/remove")
def remove(camera_id: str) -> ResponseReturnValue:
    cameras.remove(database(), camera_id, user().id)
    return done("Camera removed. Its hits stay.")


def with_states() -> list[tuple[CameraRecord, CameraState]]:
    return [(camera, _state(camera.id)) for camera in _all().values()]


def _all() -> dict[str, CameraRecord]:
    """The stored cameras, which the daemon may not have picked up yet, and those from its command line."""
    return {camera.id: camera for camera in [*appliance().given_cameras, *cameras.everyone(database())]}


def _state(camera_id: str) -> CameraState:
    watched = appliance().cameras.watched.get(camera_id)
    return watched.state if watched else CameraState("connecting")


def _streams() -> list[Stream]:
    return streams(request.form["service"], request.form["user"], request.form["password"])


def _added(address: str) -> ResponseReturnValue:
    camera = cameras.add(database(), request.form["name"], address, user().id)
    return done("Camera added.", ".show", camera_id=camera.id)
