"""A real appliance and its dashboard in this process, and visitors to it."""

import io
import re
import time
from contextlib import ExitStack
from dataclasses import replace

import cv2
import numpy as np

from dashboard.app import create_app
from device.base.settings import Settings
from device.base.settings_file import SettingsFile
from device.capture.video import Video
from device.recognition.outcomes import Hit, Pass
from device.recognition.pipeline import Pipeline
from device.recognition.scan import scan
from device.service.appliance import Appliance
from device.store import hit_search, hits, passes, tokens, users
from device.store.database import new_id, writing
from device.store.profiles import load_matcher
from device.watchlist import enrol
from tests.support.clips import approach, orl, orl_path, write_clip
from tests.support.database import open_database
from tests.support.processes import wait_until

PASSWORD = "correct horse battery"
LISTED, STRANGER = 5, 12
NAME = "Person Five"


def write_doorway(path):
    return write_clip(path, [approach(orl(LISTED, 2), x=190), approach(orl(STRANGER, 2), x=450)], 3.5)


def png(*people):
    """These people side by side."""
    row = np.hstack([cv2.copyMakeBorder(orl(person), 20, 20, 20, 20, cv2.BORDER_CONSTANT) for person in people])
    return cv2.imencode(".png", row)[1].tobytes()


def upload(data, name="photo.png"):
    return io.BytesIO(data), name


class Site(ExitStack):
    def __init__(self, folder, models, file=False, **settings):
        """With `file`, its settings come from the folder's file and from variables, as a daemon's do."""
        super().__init__()
        self.folder, self.models = folder, models
        self.db = self.enter_context(open_database(folder))
        matcher = load_matcher(self.db, folder, models.embedder, 1)
        source = SettingsFile(folder.settings, settings) if file else None
        given = source.load() if source else Settings(**settings)
        self.appliance = self.enter_context(Appliance(folder, given, models, matcher, file=source))
        self.app = create_app(self.appliance)
        self.app.testing = True

    def fill(self, clip):
        box = self.appliance
        users.add(self.db, "admin", "admin", PASSWORD, "test")
        users.add(self.db, "guard", "reviewer", PASSWORD, "test")
        enrol.add_person(self.db, box.models, box.matcher, NAME, [orl_path(LISTED)], "test")
        wait_until(lambda: len(box.matcher.gallery))
        with Video(clip) as video:
            outcomes = list(scan(Pipeline(self.models, box.matcher), video))
        now = time.monotonic() - 5
        for outcome in outcomes:
            if isinstance(outcome, Hit):
                box.recorder.report(replace(outcome, time=now, record=replace(outcome.record, ended=now)))
            elif isinstance(outcome, Pass):
                box.recorder.report(replace(outcome, started=now - 1, ended=now + 1))
        wait_until(lambda: self.db.execute("SELECT sum(passes) FROM activity").fetchone() == (2,))

    @property
    def hit(self):
        """The real one, which is the newest."""
        return hit_search.find(self.db, hit_search.HitFilter(), 1)[0]

    @property
    def stranger(self):
        return passes.latest(self.db, 1, None, unmatched=True)[0]

    def copy_hit(self, seconds_earlier, **changes):
        hit = self.hit
        fields = {name: getattr(hit, name) for name in hits.HitRecord.__dataclass_fields__}
        copy = hits.HitRecord(**fields | {"id": new_id(), "time": hit.time - seconds_earlier} | changes)
        with writing(self.db):
            row = self.db.table("passes").get(hit.id) | {"id": copy.id, "started": copy.time, "ended": copy.time}
            self.db.table("passes").insert(row)
            hits.add(self.db, copy, *(hit_search.picture(self.db, hit.id, kind) for kind in ("face", "scene")))
        return copy.id

    def actions(self):
        return [action for (action,) in self.db.execute("SELECT action FROM audit ORDER BY number")]

    def visitor(self, name=None, address="127.0.0.1"):
        visitor = Visitor(self.app.test_client(), address)
        if name:
            assert visitor.log_in(name).status_code == 200
        return visitor

    def api(self, name="admin", role="admin"):
        client = self.app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = (
            f"Bearer {tokens.add(self.db, users.named(self.db, name), 'test', role)}"
        )
        return client


class Visitor:
    """Sends forms as the dashboard's script does."""

    def __init__(self, client, address):
        self.client, self.get = client, client.get
        client.environ_base["REMOTE_ADDR"] = address

    def token(self):
        return re.search('name="csrf-token" content="([^"]+)"', self.get("/nowhere").text)[1]

    def send(self, path, method="POST", headers=None, **fields):
        headers = {"X-CSRFToken": self.token(), "X-Doorsight-Script": "1"} | (headers or {})
        return self.client.open(path, method=method, data=fields, headers=headers, buffered=True)

    def do(self, path, **fields):
        answer = self.send(path, **fields)
        assert answer.status_code == 200, answer.text
        return answer

    def log_in(self, name, password=PASSWORD, path="/login"):
        return self.send(path, name=name, password=password)

    def read(self, path):
        answer = self.get(path)
        assert answer.status_code == 200, answer.text
        return answer.text

    @property
    def logged_in(self):
        return self.get("/account").status_code == 200


def listed(page):
    return re.findall(r'<a href="/hits/(\w+)(?:\?[^"]*)?">', page)
