"""Accounts and topic rules on a Mosquitto that `doorsight mqtt setup` configured.

They live in its dynamic security plugin and are changed over MQTT. So the broker can be on another machine, needs no
reload, and throws out a removed account at once.
"""

import json
import re
import secrets
from collections.abc import Sequence
from typing import Any

from device.alerts.access import Access, Account
from device.alerts.connection import Connection
from models.errors import UserError

CONTROL = "$CONTROL/dynamic-security/v1"
LEADER, READER, HOME_ASSISTANT = "leader", "reader", "home-assistant"


def role(name: str, write: Sequence[str], read: Sequence[str]) -> dict[str, Any]:
    rules = [("publishClientSend", topic) for topic in write] + [("publishClientReceive", topic) for topic in read]
    # Mosquitto's defaults do not reach the topics that begin with $.
    rules += [("subscribePattern", topic) for topic in read if topic.startswith("$")]
    return {"rolename": name, "acls": [{"acltype": kind, "topic": topic, "allow": True} for kind, topic in rules]}


def box_role(box: str) -> dict[str, Any]:
    fleet = "doorsight-fleet/+"
    write = [f"doorsight/{box}/#", f"homeassistant/device/doorsight-{box}/config", f"{fleet}/from/{box}"]
    read = ["homeassistant/status", f"{fleet}/roster", f"{fleet}/head", f"{fleet}/to/{box}", f"{fleet}/at/{box}"]
    return role(f"box:{box}", [*write, f"{fleet}/at/{box}"], read)


SHARED_ROLES = [
    role(LEADER, ["doorsight-fleet/#", CONTROL], ["doorsight-fleet/#", f"{CONTROL}/response"]),
    role(READER, [], ["doorsight/#", "homeassistant/#"]),
    role(HOME_ASSISTANT, ["homeassistant/status"], []),
]


def new_password() -> str:
    return secrets.token_urlsafe(24)


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise UserError(f"{name!r} cannot be used in topics. Use up to 64 letters, digits, - and _, as in front-door.")
    return name


class Accounts:
    def __init__(self, connection: Connection, access: Access) -> None:
        if not access.account.managed:
            raise UserError(
                "This broker was not set up by `doorsight mqtt setup`. Change its accounts with its own tools."
            )
        self._connection, self._own = connection, access.account
        try:
            connection.subscribe(f"{CONTROL}/response")
        except ConnectionError:
            connection.check()
            raise UserError("This box may not change the broker's accounts. Do it on the fleet's leader.") from None

    def roles(self) -> dict[str, list[str]]:
        """Of every account, by its name."""
        clients = self._command("listClients", verbose=True)["clients"]
        return {one["username"]: [held["rolename"] for held in one["roles"]] for one in clients}

    def add(self, name: str, roles: Sequence[str]) -> Account:
        if checked_name(name) in self.roles():
            raise UserError(f"The broker already has an account named {name}. Choose another name, or remove it first.")
        password = new_password()
        self._command("createClient", username=name, password=password, roles=[{"rolename": one} for one in roles])
        return self._own.with_login(name, password)

    def add_box(self, box: str) -> Account:
        self._command("createRole", "Role already exists", **box_role(checked_name(box)))
        return self.add(box, [f"box:{box}"])

    def make_leader(self, box: str) -> None:
        if LEADER not in self.roles().get(box, ()):
            self._command("addClientRole", username=box, rolename=LEADER)

    def remove(self, name: str, having: str) -> bool:
        """False if there is no such account with that role."""
        if having not in self.roles().get(name, ()):
            return False
        self._command("deleteClient", username=name)
        return True

    def _command(self, command: str, harmless: str | None = None, **arguments: Any) -> Any:
        self._connection.deliver(CONTROL, json.dumps({"commands": [{"command": command, **arguments}]}))
        while True:
            for topic, payload in self._connection.received(wait=True):
                if topic.startswith(CONTROL):
                    (response,) = json.loads(payload)["responses"]
                    if response.get("error") not in (None, harmless):
                        raise UserError(f"The broker refused to change its accounts: {response['error'].lower()}.")
                    return response.get("data")
