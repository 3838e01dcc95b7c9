"""The clock steps, or the box boots in 1970: nothing goes early, and everything goes in time."""

from datetime import timedelta

import pytest

from device.base.settings import LiveSettings, Settings
from device.service.sweeper import Sweeper
from device.store import COMMAND_LINE, counts, exclusions, outbox, people
from device.store.outbox import Message
from device.store.profiles import load_matcher
from device.watchlist import enrol
from device.watchlist.live_gallery import LiveGallery
from tests.device.watchlist.pictures import crop
from tests.support.clips import orl_path
from tests.support.records import DAY, Clock, add_pass, pass_ids

YEAR = 365 * DAY


class Box:
    def __init__(self, db, clock):
        self.db, self.clock = db, clock
        self.start()

    def start(self):
        self.sweeper = Sweeper(LiveSettings(Settings()))
        self.sweeper.sweep(self.db)

    def run(self, seconds):
        """Returns the passes that are left."""
        self.sweeper.sweep(self.db)
        self.clock.wait(seconds)
        self.sweeper.sweep(self.db)
        return pass_ids(self.db)

    def reboot(self, off, battery=True):
        self.sweeper.timekeeper.save(self.db)
        self.clock.reboot(off, battery)
        self.start()


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def box(clock, db):
    return Box(db, clock)


@pytest.mark.parametrize("synced", [False, True])
@pytest.mark.parametrize("step", [1800, 40 * DAY, 20 * YEAR, -1800, -40 * DAY, -1_799_000_000])
def test_every_record_is_kept_for_its_own_time_across_a_step(box, db, clock, models, ada, step, synced):
    clock.synced = synced
    add_pass(db, "stranger")
    add_pass(db, "hit", ada, hit=True)
    outbox.add(db, Message("fault", clock.wall, {}))
    counts.add_pass(db, "door", "Door", clock.wall, 1)
    exclusions.add(db, ada, crop(models, 3), "test")
    tables = ("passes", "outbox", "exclusions", "audit", "activity")

    def left_after(seconds):
        box.run(seconds)
        return [db.table(table).count for table in tables]

    assert left_after(100) == [2, 1, 1, 2, 1]
    clock.wall += step
    assert left_after(700) == [2, 1, 1, 2, 1]
    assert left_after(200) == [1, 1, 1, 2, 1]
    box.reboot(off=30)
    assert left_after(29.9 * DAY) == [1, 1, 1, 2, 1]
    assert left_after(0.2 * DAY) == [0, 0, 1, 2, 1]
    assert left_after(59.8 * DAY) == [0, 0, 1, 2, 1]
    assert db.table("past_hits").count == 1
    assert left_after(0.2 * DAY) == [0, 0, 0, 2, 1]
    assert left_after(274.8 * DAY) == [0, 0, 0, 2, 1]
    assert left_after(0.2 * DAY) == [0, 0, 0, 0, 0]
    assert db.table("restamped").count == 0


@pytest.mark.parametrize("step", [40 * DAY, -40 * DAY])
def test_a_record_written_between_the_step_and_its_notice_is_not_moved(box, db, clock, ada, step):
    clock.wall += step
    clock.wait(0.1)
    add_pass(db, "hit", ada, hit=True)
    assert box.run(29.9 * DAY) == {"hit"}
    assert box.run(0.2 * DAY) == set()


def test_a_boot_in_1970_counts_the_downtime_once_ntp_answers(box, db, clock, ada):
    clock.sync()
    add_pass(db, "old", ada, hit=True, age=25 * DAY)
    add_pass(db, "recent", ada, hit=True)
    box.run(60)
    box.reboot(off=10 * DAY, battery=False)
    clock.wait(5)
    add_pass(db, "in 1970", ada, hit=True)
    add_pass(db, "stranger")
    assert box.run(1000) == {"old", "recent", "in 1970"}
    clock.sync()
    assert box.run(60) == {"recent", "in 1970"}
    assert box.run(20 * DAY) == {"in 1970"}
    assert box.run(10 * DAY) == set()


def test_a_box_that_boots_in_1970_every_day_still_erases(box, db, clock, ada):
    box.reboot(off=60, battery=False)
    clock.wait(5)
    add_pass(db, "hit", ada, hit=True)
    left = []
    for _ in range(31):
        left.append(len(box.run(DAY)))
        box.reboot(off=60, battery=False)
    assert (left[:29], left[30]) == ([1] * 29, 0)


@pytest.mark.parametrize("synced", [False, True])
def test_a_boot_in_the_far_future_erases_nothing_and_a_long_holiday_does(box, db, clock, ada, synced):
    clock.synced = synced
    add_pass(db, "hit", ada, hit=True)
    box.run(60)
    clock.wall += 9 * YEAR
    box.reboot(off=60)
    assert box.run(DAY) == {"hit"}
    clock.wall, clock.synced = clock.true, synced
    assert box.run(60) == {"hit"}
    box.reboot(off=45 * DAY)
    clock.synced = synced
    assert box.run(60) == set()


@pytest.mark.parametrize("age", [1_799_999_000, -9 * YEAR], ids=["1970", "the future"])
def test_a_record_from_a_wrong_clock_elsewhere_ages_from_its_arrival(box, db, ada, age):
    add_pass(db, "hit", ada, hit=True, age=age)
    box.run(60)
    assert box.run(29.9 * DAY) == {"hit"}
    assert box.run(0.2 * DAY) == set()


def test_an_exclusion_that_a_box_in_1970_is_sent_does_not_expire_at_once(box, db, clock, models, ada):
    box.reboot(off=60, battery=False)
    exclusions.add(db, ada, crop(models, 3), "test")
    db.execute("UPDATE exclusions SET expires = ?", [clock.true + 90 * DAY])
    for days, left in ((0.1, 1), (89, 1), (2, 0)):
        box.run(days * DAY)
        assert db.table("exclusions").count == left


def test_entries_expire_by_the_likeliest_date(box, db, folder, clock, models):
    matcher = load_matcher(db, folder, models.embedder, 1)
    today = box.sweeper.timekeeper.today()
    for person, days in ((1, -1), (2, 30)):
        report = enrol.add_person(db, models, matcher, f"P{person}", [orl_path(person)], "test")
        people.edit(db, report.person_id, COMMAND_LINE, expires=today + timedelta(days))
    gallery = LiveGallery(matcher, models.embedder, lambda: box.sweeper.timekeeper.today())

    def matching():
        box.run(60)
        gallery.refresh(db)
        return len(matcher.gallery)

    assert matching() == 1
    box.reboot(off=60, battery=False)
    assert matching() == 1, "1970 brings nobody back"
    clock.wall = clock.true + 9 * YEAR
    assert matching() == 1
    box.reboot(off=60)
    assert matching() == 1
    clock.true += 31 * DAY
    clock.sync()
    assert matching() == 0


def test_a_clock_set_by_hand_is_believed(box, clock):
    box.reboot(off=60, battery=False)
    clock.wall = clock.true + 400 * DAY
    box.run(DAY + 1)
    assert box.sweeper.timekeeper.today().year == 2028


def test_no_visit_outlasts_a_change_of_clock(box, clock):
    clock.wall += 40 * DAY
    box.run(5)
    box.reboot(off=30)
    assert box.sweeper.timekeeper.continuous
    box.reboot(off=30, battery=False)
    assert not box.sweeper.timekeeper.continuous
