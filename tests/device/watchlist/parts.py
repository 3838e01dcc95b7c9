import json
from datetime import date

from device.store import exclusions, lists
from device.store.people import Details
from device.store.profiles import load_matcher
from device.watchlist import enrol
from device.watchlist.importing import import_people
from device.watchlist.live_gallery import LiveGallery
from device.watchlist.sources import ImportSource
from tests.device.watchlist.pictures import crop, upload


class Watchlist:
    """The functions under test, each given a matcher that is up to date, as their callers do."""

    def __init__(self, db, folder, models):
        self.db, self.folder, self.models = db, folder, models

    def matcher(self):
        matcher = load_matcher(self.db, self.folder, self.models.embedder, 1)
        gallery = LiveGallery(matcher, self.models.embedder)
        while gallery.refresh(self.db):
            pass
        return matcher

    def add(self, name, *pictures, **options):
        pictures = [upload(*one) if isinstance(one, tuple) else one for one in pictures]
        return enrol.add_person(self.db, self.models, self.matcher(), name, pictures, "tester", **options)

    def add_photos(self, person_id, *pictures):
        return enrol.add_photos(self.db, self.models, self.matcher(), person_id, pictures, "tester")

    def run(self, path, list_name="", uploaded_as="", enrol_erased=False, **options):
        source = ImportSource(path, list_name, uploaded_as, enrol_erased)
        return import_people(self.db, self.models, self.matcher(), source, "tester", **options)

    def load(self, path, **options):
        return self.run(path, **options).report

    def counts(self):
        query = "SELECT name, (SELECT count(*) FROM photos WHERE person_id = people.id) FROM people ORDER BY 1, 2"
        return self.db.execute(query).fetchall()

    def on(self, db, folder):
        return Watchlist(db, folder, self.models)


def add_hit(db, hit_id, person_id, runner_up_id, name):
    common = {"id": hit_id, "camera_id": "c", "camera": "Door", "person_id": person_id, "score": 0.7, "threshold": 0.5}
    db["passes"].insert(common | {"started": 1, "ended": 2, "nearest_id": person_id, "embeddings": 1, "width": 80})
    hit = {"list": "watchlist", "alerts": 1, "time": 1, "last_seen": 2, "near_tie": 1, "runner_up_score": 0.69}
    db["hits"].insert(common | hit | {"runner_up_id": runner_up_id})
    db["hit_pictures"].insert({"hit_id": hit_id, "face": f"face of {name}".encode(), "scene": b"scene"})
    db["outbox"].insert({"topic": "hit", "time": 1, "hit_id": hit_id, "event": json.dumps({"name": name})})


def with_everything(watchlist):
    """Ada, with all that can be held on a person, beside Bob. Returns her id."""
    db, models = watchlist.db, watchlist.models
    lists.add(db, "staff", False, "tester")
    lists.add(db, "empty", True, "tester")
    details = Details("staff", "badge-4711", "=reason", "two\nlines", date(2099, 1, 2))
    ada = watchlist.add("Ada Lovelace", (1, 1), (1, 3), details=details).person_id
    bob = watchlist.add("Bob Stays", (2, 1)).person_id
    exclusions.add(db, ada, crop(models, 3), "tester", more=[crop(models, 3, 2), crop(models, 3, 3)])
    watchlist.matcher()
    add_hit(db, "hers", ada, bob, "Ada Lovelace")
    add_hit(db, "his", bob, ada, "Bob Stays")
    return ada
