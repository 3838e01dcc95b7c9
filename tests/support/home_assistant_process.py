"""Home Assistant with only the integrations that its folder asks for. Its own Python runs this: see home_assistant.py.

Each line of standard input is answered with a line of JSON on what it shows, and the end of the input stops it.
"""

import asyncio
import json
import socket
import sys
from contextlib import suppress

from homeassistant import bootstrap, runner
from homeassistant.components import image, mqtt
from homeassistant.components.network import util
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry


def stay_on_loopback(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto") and arguments[0].family != socket.AF_UNIX:
        assert arguments[1][0] == "127.0.0.1" or arguments[1] == ("", 0), arguments  # paho's, before it connects
    if event == "socket.getaddrinfo":
        assert arguments[0] == "127.0.0.1", arguments


async def shown(hass, messages):
    pictures = {}
    for entity in hass.states.async_entity_ids("image"):
        with suppress(HomeAssistantError):
            pictures[entity] = (await image.async_get_image(hass, entity)).content.hex()
    entities = {*entity_registry.async_get(hass).entities, *hass.states.async_entity_ids()}
    return {
        "connected": mqtt.is_connected(hass),
        "entities": sorted(entity for entity in entities if not entity.startswith("automation.")),
        "states": {one.entity_id: {**one.attributes, "state": one.state} for one in hass.states.async_all()},
        "pictures": pictures,
        "messages": messages,
    }


async def main(folder):
    hass, messages = await bootstrap.async_setup_hass(runner.RuntimeConfig(folder, skip_pip=True)), []
    assert not hass.config.components & {"analytics", "bluetooth", "cloud", "dhcp", "ssdp", "usb", "zeroconf"}
    hass.services.async_register("notify", "notify", lambda call: messages.append(call.data["message"]))
    await hass.async_start()
    while await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(await shown(hass, messages), default=str), flush=True)
    await hass.async_stop()


if __name__ == "__main__":
    sys.addaudithook(stay_on_loopback)
    util.async_get_source_ip = lambda _: "127.0.0.1"  # it would look up the routes to outside addresses
    bootstrap.DEFAULT_INTEGRATIONS.clear()  # among them are analytics, and the front end with its cloud
    bootstrap.CRITICAL_INTEGRATIONS.clear()
    asyncio.run(main(sys.argv[1]))
