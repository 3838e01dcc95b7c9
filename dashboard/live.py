"""The live page. Browsers ask for one picture at a time, so no viewer holds a thread and none means no work."""

import json
import threading
from typing import Any

import cv2
from flask import Blueprint, Response, current_app, render_template, request

from dashboard.answers import jpeg_response
from dashboard.current import appliance, database
from dashboard.permissions import reviewer
from device.recognition.outcomes import View
from device.review.annotation import MAX_LABEL, outline
from device.store import hit_search, people
from device.store.pictures import jpeg

blueprint = Blueprint("live", __name__)
blueprint.record(lambda state: state.app.extensions.update(previews=Previews()))

WIDTH = 800
QUALITY = 72
LATEST_HITS = 8
MAX_NAMES_BYTES = 3000
"""They go in a header, and a proxy may allow all of those 4 kB."""

_NO_PICTURE = {"connecting": "Connecting…", "online": "Connecting…", "finished": "The video has ended."}


class Previews:
    """A frame is encoded when it is first asked for, and once however many ask."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: dict[str, tuple[float, bytes]] = {}

    def of(self, view: View) -> bytes:
        camera = view.frame.camera
        with self._lock:
            if camera not in self._latest or self._latest[camera][0] != view.frame.time:
                self._latest[camera] = view.frame.time, preview(view)
            return self._latest[camera][1]


def preview(view: View) -> bytes:
    scale = min(1.0, WIDTH / max(view.frame.size))
    image = cv2.resize(view.frame.image, None, fx=scale, fy=scale)  # also a copy, to draw on
    for rect, person_id in view.faces:
        outline(image, rect * scale, bool(person_id))
    return jpeg(image, QUALITY)


def names(view: View) -> str:
    """JSON, for the browser to draw in its own fonts: each name, with its corner in shares of the picture."""
    named = [
        [person.name[:MAX_LABEL], *(rect[:2] / view.frame.size).round(3).tolist()]
        for rect, person_id in view.faces
        if person_id and (person := people.get(database(), person_id))
    ]
    while len(text := json.dumps(named)) > MAX_NAMES_BYTES:
        named.pop()
    return text


@blueprint.get("/")
@reviewer
def index() -> str:
    anyone = people.search(database(), size=1).total > 0
    return render_template("live.html", anyone=anyone, **_latest())


@blueprint.get("/live/latest")
@reviewer
def latest() -> str:
    return render_template("_latest.html", **_latest())


@blueprint.get("/live/<camera_id>.jpg")
@reviewer
def picture(camera_id: str) -> Response:
    """A JPEG, or nothing if the viewer already has this frame, or words that say why there is no picture."""
    if not (watched := appliance().cameras.watched.get(camera_id)):
        return Response("This camera is not running.", mimetype="text/plain")
    if pause := watched.record.pause:
        return Response(f"Paused {pause}.", mimetype="text/plain")
    state, view = watched.state, appliance().loop.views.get(camera_id)
    if not view or state.status != "online":
        return Response(_NO_PICTURE.get(state.status) or f"Offline: {state.problem}", mimetype="text/plain")
    if request.args.get("after") == (frame := repr(view.frame.time)):
        return Response(status=204)
    response = jpeg_response(current_app.extensions["previews"].of(view))
    response.headers.update({"X-Frame": frame, "X-Names": names(view)})
    return response


def _latest() -> dict[str, Any]:
    cameras = [watched.record for watched in appliance().cameras.watched.values()]
    logged = bool(request.args.get("logged"))
    return {
        "logged": logged,
        "any_logged": bool(hit_search.find(database(), hit_search.HitFilter(alerts=False), 1)),
        "cameras": cameras,
        "testing": [camera for camera in cameras if appliance().survey.walk_tests.seconds_left(camera.id)],
        "hits": hit_search.find(database(), hit_search.HitFilter(alerts=None if logged else True), LATEST_HITS),
    }
