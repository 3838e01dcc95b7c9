from dataclasses import replace

import pytest

from dashboard.walk_verdict import verdict
from device.recognition.matching.matcher import Match
from device.recognition.templates.template import Template
from device.service.survey import Survey
from device.service.unjudged import REMEDIES
from device.store import erasure
from device.store.database import new_id
from models.errors import UserError
from tests.device.alerts.parts import a_hit
from tests.support.faces import made_up_face


class Door:
    def __init__(self, site):
        self.db, self.walker, self.ends = site.db, site.hit.person_id, {}
        self.survey = Survey(self.ends)
        self.tests = self.survey.walk_tests
        self.tests.start(self.db, "door", self.walker, site.appliance.matcher)

    def passed(self, score, person=None, **changes):
        match = Match(person or self.walker, score, 0.4, None)
        record = a_hit(match.person if match.accepted else None, walk_test=True).record
        self.survey.note(
            replace(record, match=match, template=Template(record.template.layout, [made_up_face()]), **changes)
        )
        return record.id

    @property
    def test(self):
        return self.tests.latest(self.db, "door")


@pytest.fixture
def door(site):
    return Door(site)


def test_a_crowd_pushes_out_no_walk_and_no_doubt_and_the_verdict_counts_only_the_walker(door):
    for score in (0.5, 0.6, 0.8):
        door.passed(score)
    assert (verdict(door.test).margins, verdict(door.test).changes) == (pytest.approx((0.1, 0.2)), [])
    dark = door.passed(0.0, unjudged="dark")
    for _ in range(50):
        door.passed(0.0)
    assert [sum(one.is_walker is kind for one in door.test.walks) for kind in (True, None, False)] == [3, 1, 29]
    assert verdict(door.test).changes == ["Say who made the 1 pass in doubt, since a miss may be among them."]
    door.tests.mark("door", dark, True)
    door.tests.count_unseen("door", 1)
    told = verdict(door.test)
    assert (told.found, told.walks, told.changes[0]) == (3, 5, f"Their face was dark. {REMEDIES['dark']}")
    door.survey.forget("door")
    assert (verdict(door.test).walks, door.tests.seconds_left("door") > 0) == (0, True)


def test_faces_go_with_any_erasure_and_when_the_time_is_up(door, site, ada):
    door.passed(0.0)
    door.passed(0.9, ada)
    assert all(one.face for one in door.test.walks)
    erasure.erase(site.db, site.folder, ada, "test")
    assert [one.face for one in door.test.walks] == [None]
    door.passed(0.39)
    assert (bool(door.test.walks[0].face), door.test.walks[0].is_walker) == (True, None)
    door.ends["door"] = 0
    door.passed(0.0)
    assert [one.face for one in door.test.walks] == [None] * 3
    erasure.erase(site.db, site.folder, door.walker, "test")
    assert door.test is None
    with pytest.raises(UserError, match="cannot match"):
        door.tests.start(site.db, "door", new_id(), site.appliance.matcher)
