"""Home Assistant itself, with the broker, the account and the automation that docs/mqtt.md gives."""

import re
from contextlib import ExitStack

import pytest

from device.alerts import mosquitto
from device.alerts.access import find_access
from device.alerts.accounts import HOME_ASSISTANT, READER, Accounts
from device.alerts.connection import briefly
from device.base.settings import Settings
from device.store import erasure, hit_search, people
from tests.device.alerts.parts import ROOT, alerting, ids
from tests.support.home_assistant import HomeAssistant
from tests.support.mosquitto import Mosquitto
from tests.support.processes import free_port, wait_until

pytestmark = pytest.mark.slow

PORCH, YARD = ({"id": id, "name": name, "status": "online"} for id, name in [("door", "Porch"), ("yard", "Yard")])
EVENT, IMAGE = "event.doorsight_front_door_porch_hit", "image.doorsight_front_door_porch_last_face"


class Household(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def start(self, db, path):
        mosquitto.set_up(path / "own", self.folder, "front-door", [], port := free_port())
        self.broker = self.enter_context(Mosquitto(path, port=port, config=path / "own/mosquitto.conf"))
        with briefly(access := find_access(db, self.folder, Settings(device_id="front-door"))) as connection:
            password = Accounts(connection, access).add("home", [READER, HOME_ASSISTANT]).broker.password
        ca = path / "own/ca.crt"
        self.listener = self.enter_context(self.broker.subscriber(session="all", user="home", password=password, ca=ca))
        form = {"broker": "127.0.0.1", "port": port, "protocol": "5", "certificate": ca.read_text()}
        (automation,) = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/mqtt.md").read_text())
        self.home = HomeAssistant(path, form | {"username": "home", "password": password}, automation)

    def box(self, cameras=(PORCH, YARD), **changes):
        settings = {"device_id": "front-door", "home_assistant": True, "mqtt_pictures": True}
        return alerting(self.folder, cameras, **settings | changes)

    def wait_for_birth(self):
        """Call it before one can come."""
        heard = len(self.listener.messages)
        birth = "homeassistant/status", b"online"
        wait_until(lambda: birth in [(one.topic, one.payload) for one in self.listener.messages[heard:]], 90, "a birth")

    def cut_off(self):
        """It stays away for 10 s, and a box is back within one."""
        self.broker.stop()
        self.home.until(lambda shown: not shown.connected, "the loss of the broker")
        self.broker.start()

    def raise_hit(self, box, person):
        """Returns its id, once that is notified."""
        hit = box.raise_hit(person)
        self.home.until(lambda shown: hit in notified(shown), "a notification")
        return hit

    def show_face(self, db, box, person):
        face = hit_search.picture(db, self.raise_hit(box, person), "face").hex()
        self.home.until(lambda shown: shown.pictures.get(IMAGE) == face, "the face")
        return face

    def wait_for_entities(self, count):
        return self.home.until(lambda shown: len(shown.entities) == count, f"{count} entities").entities


def notified(shown):
    return [message.rpartition("/")[2] for message in shown.messages]


@pytest.fixture
def house(db, folder, tmp_path):
    with Household(folder) as made:
        made.start(db, tmp_path)
        yield made
    assert not re.findall(r"(?im)^.*(?:traceback|template|automation|invalid).*", made.home.log.read_text())


def test_each_hit_is_notified_once_through_restarts_of_the_broker_the_box_and_home_assistant(db, folder, house):
    ada = people.add(db, "Ada {{ 1 }}", "test", people.Details(external_id="A-7", reason="Do not approach."))
    grace, home = people.add(db, "Grace", "test"), house.home
    with ExitStack() as first_run:
        first_run.enter_context(home)
        with house.box() as box:
            house.wait_for_birth()
            hits = [house.raise_hit(box, ada) for _ in range(2)]
            house.cut_off()
            hits += [box.raise_hit(ada), box.raise_hit(ada)]
            erased = box.raise_hit(grace)
            wait_until(lambda: erased in ids(house.listener.events("hit")))
            erasure.erase(db, folder, grace, "test")
        with house.box() as box:
            assert not home.look().connected
            house.wait_for_birth()
            home.until(lambda shown: hits[-1] in notified(shown), "the hits that it missed")
            hits.append(house.raise_hit(box, ada))
            shown = home.look()
            assert notified(shown) == hits
            assert shown.messages[0].startswith("Possible match: Ada {{ 1 }}. Do not approach. http")
            assert shown.states[EVENT]["external_id"] == "A-7"

            first_run.close()
            missed = box.raise_hit(ada)
            with home:
                house.wait_for_birth()
                home.until(lambda shown: missed in notified(shown), "the hit that it missed")
                last = house.raise_hit(box, ada)
                assert notified(home.look()) == [missed, last]
    assert ids(house.listener.events("hit/again")).count(hits[-1]), "it was not tried with a hit that it had"


def test_faces_and_entities_are_withdrawn_even_if_home_assistant_is_away(db, folder, house):
    ada, grace = (people.add(db, name, "test") for name in ("Ada", "Grace"))
    with house.home as home:
        with house.box() as box:
            house.wait_for_birth()
            face = house.show_face(db, box, ada)
            erasure.erase(db, folder, ada, "test")
            home.until(lambda shown: shown.pictures[IMAGE] != face, "a blank")
            house.show_face(db, box, grace)
        assert len(home.until(lambda shown: shown.states[IMAGE]["state"] == "unavailable", "no image").entities) == 7
        house.cut_off()
        with house.box(mqtt_pictures=False):
            house.wait_for_birth()
            assert IMAGE not in house.wait_for_entities(5)
            assert home.look().pictures == {}
    with house.box([PORCH]) as box, home:  # it starts afresh, and Yard is already gone
        house.wait_for_birth()
        assert not [entity for entity in house.wait_for_entities(4) if "yard" in entity]
        house.show_face(db, box, grace)
        box.live.current = box.live.current.model_copy(update={"device_id": "gate"})
        home.until(lambda shown: shown.entities and all("gate" in one for one in shown.entities), "only the new id")
        house.cut_off()
        box.live.current = box.live.current.model_copy(update={"home_assistant": False})
        house.wait_for_entities(0)
