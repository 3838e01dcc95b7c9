"""Outside services. Apprise's ntfy plugin posts to the tests' own HTTP server."""

import time
from datetime import datetime

import pytest

from device.alerts.events import review_message
from device.alerts.notify import managing
from device.alerts.notify.digest import CALM_SECONDS, digest
from device.alerts.notify.outside import defused
from device.service.faults import Fault, announce
from device.store import destinations, hit_search, outbox, people
from tests.device.alerts.notify.test_webhooks import add, emptied, review, stored
from tests.device.alerts.parts import alerting
from tests.support.processes import wait_until
from tests.support.receivers import mail_server

NAME = "Zoë <b>*O'Neil*</b> @everyone :smile: \\n"


@pytest.fixture
def zoe(db):
    return people.add(db, NAME, "test", people.Details(reason="Do not\napproach", external_id="B-7"))


def fault(state, id="f", subject="door", worsened=0):
    return announce(Fault(id, "camera_dead", subject, f"Camera {subject} is offline.", 0, 0, worsened), state)


def test_by_default_a_phone_gets_no_name_and_no_face_and_nothing_is_written(db, folder, receiver, zoe):
    add(db, f"ntfy://{receiver.place}/topic", reviews=True)
    before = set(folder.path.rglob("*"))
    with alerting(folder, public_url="https://doors.example.org") as box:
        hit = box.raise_hit(zoe)
        receiver.wait_for()
        review(db, hit)
        alert, verdict = receiver.wait_for(2)
    when, link = datetime.fromtimestamp(hit_search.get(db, hit).time).astimezone(), f"doors.example.org/hits/{hit}"
    text = f"Possible match at door, {when:%H:%M:%S}.\nhttps://{link}"
    assert alert | {"message": alert["message"].replace("This message is late.\n", "")} == {
        "topic": "topic",
        "title": "Possible match",
        "message": text,
    }
    assert verdict["message"] == f"The possible match at door, {when:%H:%M:%S}, was confirmed.\nhttps://{link}"
    assert "x-icon" not in receiver.posts[0].headers
    assert set(folder.path.rglob("*")) == before


@pytest.mark.parametrize(("names", "faces"), [(True, False), (False, True)])
def test_the_name_and_the_face_are_separate_and_the_name_stays_text(db, folder, zoe, names, faces):
    with mail_server() as server, alerting(folder) as box:
        add(db, server.url, names=names, faces=faces)
        hit = box.raise_hit(zoe)
        (mail,) = wait_until(lambda: server.mails)
    body = mail.get_body()
    assert (mail["Subject"], body.get_content_type()) == ("Possible match", "text/plain")
    assert (body.get_content().splitlines()[1:3] == [NAME, "Do not approach"]) == names
    assert ("Neil" in body.get_content() or "approach" in body.get_content()) == names
    assert [one.get_content() for one in mail.iter_attachments()] == [hit_search.picture(db, hit, "face")] * faces


def test_a_service_that_reads_markup_gets_none(db, folder, receiver, zoe):
    add(db, f"mmost://{receiver.place}/token", names=True)
    with alerting(folder) as box:
        box.raise_hit(zoe)
        (sent,) = receiver.wait_for()
    assert "Zoë ＜b＞＊O'Neil＊＜/b＞ ＠everyone ：smile: ＼n" in sent["text"]
    assert defused("cam_1 & co, 14:02:33. _a_ &lt; [b](c)") == "cam_1 & co, 14:02:33. ＿a＿ ＆lt; ［b］(c)"
    assert defused("Mary-Jo\n# One #all\n---") == "Mary-Jo\n＃ One ＃all\n－--"


def test_a_service_that_refuses_the_face_gets_the_hit_at_once_without_it(db, folder, receiver, ada):
    receiver.answer = lambda post: 400 if b"JFIF" in post.body else 200
    add(db, f"ntfy://{receiver.place}/topic", faces=True)
    with alerting(folder) as box:
        box.raise_hit(ada)
        (sent,) = receiver.wait_for()
    assert (sent["title"], len(receiver.posts)) == ("Possible match", 2)


def test_after_an_outage_a_phone_gets_live_hits_one_summary_and_standing_faults(db, folder, receiver, zoe):
    add(db, f"ntfy://{receiver.place}/topic", names=True, faults=True, reviews=True)
    with alerting(folder, publishing=False) as box:
        old = [box.raise_hit(zoe, age=900 - number, camera=f"door {number % 2}") for number in range(30)]
        live = box.raise_hit(zoe)
        stored(db, 31)
    outbox.add(db, review_message(old[0], "rejected", "guard", time.time()), broker=False)
    for message in (fault("raised"), fault("cleared"), fault("raised", "g", "gate")):
        outbox.add(db, message, broker=False)
    with alerting(folder):
        emptied(db)
    first, summary, standing = receiver.wait_for()
    assert (first["title"], first["message"][-32:]) == ("Possible match", live)
    assert summary["message"].startswith("30 possible matches at door 0, door 1, from ")
    assert summary["message"].endswith("in time: 1.\nhttp://127.0.0.1:8080/hits")
    assert "Neil" not in summary["message"]
    assert "Camera gate is offline" in standing["message"]


def test_a_flapping_camera_is_told_once_and_cleared_once_it_is_calm():
    waiting, told, number = {}, [], 0
    for now in range(0, 3600 + 2 * CALM_SECONDS, 10):
        if now < 3600:
            state, worsened = [("raised", 0), ("raised", 1), ("cleared", 1)][now // 10 % 3]
            message = fault(state, f"f{now // 30}", worsened=worsened)
            waiting[number := number + 1] = outbox.Message("fault", now, message.event)
        found = digest(waiting.items(), now)
        told += [(now, message.event["data"]["state"]) for _, message in found.singly]
        for done in [*found.needless, *dict(found.singly)]:
            del waiting[done]
        assert len(waiting) <= 2
    assert (told, waiting) == ([(0, "raised"), (3590 + CALM_SECONDS, "cleared")], {})


def test_one_failing_target_floods_no_other_of_the_same_url(db, folder, receiver, ada):
    receiver.answer = lambda post: 200 if post.json["topic"] == "good" else 500
    add(db, f"ntfy://{receiver.place}/good/bad")
    with alerting(folder) as box:
        box.raise_hit(ada)
        wait_until(lambda: len(receiver.posts) > 4)
        managing.edit(db, "Panel", "test", None, f"ntfy://{receiver.place}/good")
        assert len(receiver.taken) <= 2
        emptied(db)
    assert destinations.find(db, "Panel").choices == destinations.Choices()
