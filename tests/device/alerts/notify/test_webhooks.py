import base64
import json
import ssl
import time

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from device.alerts import certificates
from device.alerts.events import message, payload, review_message
from device.alerts.notify import failure, managing, pacing
from device.alerts.notify.failure import Undelivered
from device.alerts.notify.senders import Letterhead
from device.service import faults
from device.service.faults import Faults, Trouble
from device.store import cameras, destinations, erasure, lists, outbox, people
from device.store.database import writing
from models.errors import UserError
from tests.device.alerts.parts import alerting, ids, thread_of, validator
from tests.support.processes import free_port, wait_until
from tests.support.receivers import HANG, TRICKLE, Receiver

LETTERHEAD = Letterhead("door", "https://doorsight.example.org")


def add(db, url, name="Panel", **choices):
    return managing.add(db, name, url, "test", **choices)


def stored(db, count):
    wait_until(lambda: db.table("hits").count == count, what=f"{count} stored hits")


def emptied(db):
    wait_until(lambda: not db.table("outbox").count, what="an empty outbox")


def review(db, hit):
    with writing(db):
        outbox.add(db, review_message(hit, "confirmed", "guard", time.time()), broker=False)


def test_a_webhook_gets_one_signed_post_for_each_hit_that_alerts_and_nothing_else(db, folder, receiver, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    lists.add(db, "staff", False, "test")
    staff = people.add(db, "Grace Hopper", "test", people.Details(list="staff"))
    ada = people.add(db, "Ada <b>", "test", people.Details(external_id="B-7", reason="Do not approach"))
    made = add(db, f"http://panel:p%40ss@{receiver.place}/häk?key=1")
    with alerting(folder) as box:
        box.raise_hit(staff)
        box.raise_hit(ada, walk_test=True)
        hit = box.raise_hit(ada)
        (event,) = receiver.wait_for()
        review(db, hit)
        outbox.add(db, message("fault", "one", time.time(), {"subject": "disk"}), broker=False)
        emptied(db)
    (post,) = receiver.posts
    validator().validate(event)
    assert event["data"]["person"] == {"id": ada, "name": "Ada <b>", "external_id": "B-7", "reason": "Do not approach"}
    assert (event["id"], post.headers["webhook-id"], post.path) == (hit, hit, "/h%C3%A4k?key=1")
    assert "picture" not in event["data"]
    assert base64.b64decode(post.headers["authorization"].removeprefix("Basic ")) == b"panel:p@ss"
    assert Webhook(made.secret).verify(post.body, post.headers) == event
    with pytest.raises(WebhookVerificationError):
        Webhook(destinations.renew_secret(db, "Panel", "test")).verify(post.body, post.headers)


def test_a_hit_that_the_first_release_left_waiting_fits_the_schema():
    old = message("hit", "one", 0, {"person": {"id": "a", "name": "Ada"}})
    assert json.loads(payload(old, "door", 0))["data"]["person"].keys() == {"id", "name", "external_id", "reason"}


def test_each_destination_gets_what_it_chose_and_no_more_once_that_is_deleted(db, folder, ada):
    vip, gate = lists.add(db, "VIP", True, "test"), cameras.add(db, "Gate", "rtsp://127.0.0.1:1/a", "test").id
    grace, unused = people.add(db, "Grace", "test", people.Details(list="VIP")), lists.add(db, "Old", True, "test")
    chosen = {"all": {}, "vip": {"lists": [vip]}, "gate": {"cameras": [gate]}, "old": {"lists": [unused]}}
    made = {name: add(db, "http://127.0.0.1:1", name, reviews=True, faults=True, **chosen[name]) for name in chosen}
    lists.remove(db, "Old", "test")
    with alerting(folder, publishing=False) as box:
        raised = [box.raise_hit(ada, camera=gate), box.raise_hit(grace)]
    review(db, raised[1])
    outbox.add(db, faults.announce(faults.Fault("f", "camera_dead", "door", "Dead.", 0), "raised"), broker=False)

    def waiting(name):
        return [(row["topic"], row["hit_id"]) for row in db["outbox"].rows_where("recipient = ?", [made[name].id])]

    dead = ("fault", None)
    assert waiting("vip") == [("hit", raised[1]), ("review", raised[1]), dead]
    assert waiting("all") == [("hit", raised[0]), *waiting("vip")]
    assert (waiting("gate"), waiting("old"), outbox.size(db)) == ([("hit", raised[0])], [dead], 0)
    managing.edit(db, "all", "test", None, None, lists=[vip], faults=False)
    assert waiting("all") == [("hit", raised[1]), ("review", raised[1])]
    destinations.remove(db, "all", "test")
    assert waiting("all") == []


def test_after_an_outage_and_a_restart_all_arrive_the_live_one_first_and_none_of_an_erased_person(db, folder, ada):
    port, grace = free_port(), people.add(db, "Grace Hopper", "test")
    add(db, f"http://127.0.0.1:{port}", reviews=True, faces=True)
    with alerting(folder) as box:
        old = [box.raise_hit(ada, age=900 - number) for number in range(3)]
        box.raise_hit(grace)
        live = box.raise_hit(ada)
        stored(db, 5)
        review(db, old[0])
        wait_until(lambda: destinations.find(db, "Panel").problem == "it cannot be reached (connection refused)")
    erasure.erase(db, folder, grace, "test")
    with Receiver(port=port) as receiver, alerting(folder):
        emptied(db)
    *hits, verdict = receiver.wait_for()
    assert (ids(hits), verdict["data"]["hit_id"]) == ([live, *old], old[0])
    assert all(hit["data"]["late"] and hit["data"]["picture"] for hit in hits[1:])
    assert destinations.find(db, "Panel").problem is None


def test_a_hit_that_the_disk_refuses_goes_out_from_memory_once(db, folder, receiver, ada):
    add(db, receiver.url)
    add(db, f"http://127.0.0.1:{free_port()}", "Dead")
    with alerting(folder) as box:
        with writing(db):
            hit = box.raise_hit(ada)
            receiver.wait_for()
        stored(db, 1)
        later = box.raise_hit(ada)
        wait_until(lambda: later in ids(receiver.wait_for()))
    assert ids(receiver.wait_for()) == [hit, later]
    assert outbox.size(db, destinations.find(db, "Dead").id) == 2


def test_a_hung_destination_holds_up_and_pushes_out_nothing_of_another(db, folder, receiver, ada, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_WAITING", 3)
    with Receiver(HANG) as hung, alerting(folder) as box:
        add(db, hung.url, "Hung")
        add(db, receiver.url)
        for count in range(1, 6):
            box.raise_hit(ada)
            receiver.wait_for(count)
        assert len(wait_until(lambda: hung.posts)) == 1
    assert [one.given_up for one in destinations.everyone(db)] == [2, 0]
    assert outbox.given_up(db) == 0


def test_a_failing_destination_is_a_fault_for_the_others_only(db, folder, receiver, ada, monkeypatch, caplog):
    monkeypatch.setitem(faults.RAISE_SECONDS, "destination", 0)
    monkeypatch.setattr(faults, "CLEAR_SECONDS", 0.01)
    monkeypatch.setattr(faults, "POLL_SECONDS", 0.02)
    with Receiver(503) as failing, alerting(folder) as box:
        add(db, f"{failing.url}/hunter2", "Failing", faults=True)
        add(db, receiver.url, lists=[], faults=True)
        troubles = lambda: [Trouble("destination", *one) for one in box.dispatcher.problems()]  # noqa: E731
        with thread_of(folder, Faults(box.dispatcher, troubles)):
            hit = box.raise_hit(ada)
            receiver.wait_for()
            failing.answer = 200
            raised, cleared = receiver.wait_for(2)
            emptied(db)
    validator().validate(raised)
    assert raised["data"]["text"].endswith("the destination Failing: it answered 503 (Service Unavailable).")
    assert (cleared["data"]["state"], ids(failing.wait_for())) == ("cleared", [hit])
    assert "hunter2" not in caplog.text


def test_a_message_that_is_refused_for_good_blocks_none_and_is_given_up_aloud(db, folder, receiver, ada):
    add(db, receiver.url)
    receiver.answer = lambda post: 422 if post.json["data"]["camera"] == "bad" else 200
    with alerting(folder) as box:
        box.raise_hit(ada, age=900, camera="bad")
        for count in range(1, pacing.STRIKES + 1):
            wait_until(lambda: receiver.posts and receiver.posts[-1] not in receiver.taken)
            box.raise_hit(ada, age=800)
            receiver.wait_for(count)
        wait_until(lambda: destinations.find(db, "Panel").given_up == 1)
        emptied(db)
        box.raise_hit(ada)
        wait_until(lambda: ["given up" in text for _, text, _ in box.dispatcher.problems()] == [True])


@pytest.mark.parametrize("cause", ["away", "failed", "refused"])
def test_a_receiver_that_takes_nothing_loses_nothing_and_is_tried_ever_less_often(cause, monkeypatch):
    monkeypatch.undo()
    paced, now, pauses = pacing.Pacing(), 0.0, []
    while now < 3600:
        assert not paced.failed("one", Undelivered("", cause), now)
        pauses.append(paced.due - now)
        now = paced.due
    assert (pauses[0], pauses[-1]) == pytest.approx((0.5, 30 if cause == "refused" else 5))


@pytest.mark.parametrize("scheme", ["http", "ntfy", "json"])
@pytest.mark.parametrize(("answer", "told"), [(307, "redirects are not followed"), (401, "401"), (TRICKLE, "within")])
def test_a_failure_is_told_without_the_url_and_no_redirect_is_followed(db, scheme, answer, told, monkeypatch, caplog):
    monkeypatch.setattr(failure, "TIMEOUT_SECONDS", 0.3 if answer == TRICKLE else 15)
    caplog.set_level("DEBUG")
    with Receiver(answer) as receiver:
        made = add(db, f"{scheme}://user:hunter2@{receiver.place}/hunter2?redirect=yes")
        problem = managing.try_out(db, made, LETTERHEAD, "test")
        assert len(wait_until(lambda: receiver.posts)) == 1
    assert told in problem
    assert "hunter2" not in f"{problem} {caplog.text} {destinations.find(db, 'Panel').as_json()} {made!r}"


def test_a_certificate_must_be_trusted(db, tmp_path, monkeypatch):
    own = certificates.issue(authority := certificates.authority(), ["127.0.0.1"])
    (tmp_path / "own.pem").write_text(own.certificate + own.key)
    (tmp_path / "ca.pem").write_text(authority.certificate)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(tmp_path / "own.pem")
    with Receiver(tls=tls) as receiver:
        webhook, service = add(db, receiver.url), add(db, f"ntfys://{receiver.place}/topic", "Phone")
        for one in (webhook, service):
            assert "certificate is not trusted" in managing.try_out(db, one, LETTERHEAD, "test")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert managing.try_out(db, webhook, LETTERHEAD, "test") is None
    assert [post.json["type"] for post in receiver.posts] == ["doorsight.test"]


def test_a_public_services_own_address_is_not_made_a_webhook():
    with pytest.raises(UserError, match=r"would send this service names\. Write ntfys://ntfy\.sh/TOPIC"):
        managing._checked("https://NTFY.sh/front-door")
    assert managing._checked("https://panel.example.org/ntfy.sh")
