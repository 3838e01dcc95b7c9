"""Cameras: adding, testing and editing them, pauses, zones and the placement aid."""

from typing import Any

from flask import Blueprint, jsonify, render_template, request
from flask.typing import ResponseReturnValue

from dashboard.answers import done
from dashboard.charts import placement
from dashboard.current import appliance, database, found, is_script
from dashboard.live import preview
from dashboard.permissions import user
from dashboard.walk_verdict import verdict
from device.capture.camera import CameraState, first_frame
from device.capture.onvif import discovery
from device.capture.onvif.streams import Stream, streams
from device.recognition.outcomes import View
from device.service.walk_tests import WALK_TEST_SECONDS
from device.store import cameras, certificates, pauses, people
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
        frame = first_frame(cameras.whole_source(address), appliance().settings.decoder, pins=pins)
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
    box, db, camera = appliance(), database(), known_camera(camera_id)
    place = camera.pinned_as
    return render_template(
        "camera.html",
        camera=camera,
        stored=has(db, "cameras", camera.id),
        state=_state(camera),
        pinned=place and certificates.pinned(db).get(place),
        refused=place and box.cameras.pins.refused.get(place),
        placement=placement(box.survey.samples(camera.id)),
        **_walk_test(camera.id),
    )


def _walk_test(camera_id: str) -> dict[str, Any]:
    db, tests = database(), appliance().survey.walk_tests
    test = tests.latest(db, camera_id)
    named = {test.walker, *(walk.person for walk in test.walks if walk.person)} if test else ()
    newcomers = [] if is_script() else db.execute("SELECT name FROM people ORDER BY created DESC LIMIT 20").fetchall()
    return {
        "test": test,
        "verdict": test and verdict(test),
        "names": {id: person.name for id in named if (person := people.get(db, id))},
        "newcomers": [name for (name,) in newcomers],
        "seconds_left": test and tests.seconds_left(camera_id),
        "test_minutes": WALK_TEST_SECONDS // 60,
    }


@blueprint.post("/<camera_id>")
def edit(camera_id: str) -> ResponseReturnValue:
    form = request.form
    cameras.edit(
        database(), camera_id, user().id, name=form["name"], address=form["address"], version=form.get("version")
    )
    return done("Saved.", ".show", camera_id=camera_id)


@blueprint.post("/<camera_id>/correction")
def correct(camera_id: str) -> ResponseReturnValue:
    form = request.form
    cameras.correct(database(), camera_id, user().id, form["rotation"], form["pixel_aspect"], form.get("version"))
    return done("Picture saved.", ".show", camera_id=camera_id)


@blueprint.post("/<camera_id>/zone")
def set_zone(camera_id: str) -> ResponseReturnValue:
    cameras.set_zone(database(), camera_id, request.form["corners"], user().id, request.form.get("version"))
    return done("Zone saved.", ".show", camera_id=camera_id)


@blueprint.post("/<camera_id>/certificate/<fingerprint>")
def accept(camera_id: str, fingerprint: str) -> ResponseReturnValue:
    """The fingerprint is the one that the admin saw, whatever the camera has shown since."""
    place = found(known_camera(camera_id).pinned_as, "certificate")
    certificates.accept(database(), place, fingerprint, user().id)
    return done("Certificate accepted.", ".show", camera_id=camera_id)


@blueprint.post("/<camera_id>/pause")
def pause(camera_id: str) -> ResponseReturnValue:
    pauses.pause(database(), camera_id, user().id, request.form.get("until"))
    return done("Camera paused.", ".show", camera_id=camera_id)


@blueprint.post("/<camera_id>/resume")
def resume(camera_id: str) -> ResponseReturnValue:
    pauses.resume(database(), camera_id, user().id)
    return done("Camera resumed.", ".show", camera_id=camera_id)


@blueprint.post("/<camera_id>/remove")
def remove(camera_id: str) -> ResponseReturnValue:
    cameras.remove(database(), camera_id, user().id)
    return done("Camera removed. Its hits stay.")


def with_states() -> list[tuple[CameraRecord, CameraState]]:
    return [(camera, _state(camera)) for camera in _all().values()]


def known_camera(camera_id: str) -> CameraRecord:
    return found(_all().get(camera_id), "camera")


def stored_camera(camera_id: str) -> CameraRecord:
    if not has(database(), "cameras", (camera := known_camera(camera_id)).id):
        raise UserError("This camera was given on the command line. Add it in the dashboard instead.")
    return camera


def _all() -> dict[str, CameraRecord]:
    """The stored cameras, which the daemon may not have picked up yet, and those from its command line."""
    return {camera.id: camera for camera in [*appliance().given_cameras, *cameras.everyone(database())]}


def _state(camera: CameraRecord) -> CameraState:
    if camera.pause:
        return CameraState("paused")
    watched = appliance().cameras.watched.get(camera.id)
    return watched.state if watched and not watched.record.pause else CameraState("connecting")


def _streams() -> list[Stream]:
    return streams(request.form["service"], request.form["user"], request.form["password"])


def _added(address: str) -> ResponseReturnValue:
    camera = cameras.add(database(), request.form["name"], address, user().id)
    return done("Camera added.", ".show", camera_id=camera.id)
