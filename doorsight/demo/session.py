"""Set the demo up, run it until a signal, and leave nothing behind."""

import secrets
import socket
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from device.settings import Settings, load_settings
from device.store import audit, cameras, users
from device.store.people import Details
from device.watchlist import enrol
from doorsight.context import Context
from doorsight.daemon import running, wait_for_signal
from doorsight.demo import clip
from doorsight.output import printable

USER = "demo"


def run_demo(outer: Context, listen: str | None, say: Callable[[str], None]) -> None:
    listed, stranger = clip.portraits()
    from doorsight.demo.broker import broker, subscribed  # only once the extra is known to be there

    mqtt_port, password = free_port(), secrets.token_hex(6)

    def on_hit(topic: str, hit: dict[str, Any]) -> None:
        who = f"{printable(hit['person']['name'])} at {printable(hit['camera'])}"
        say(f"Hit on {topic}: {who}, score {hit['score']:.2f} (threshold {hit['threshold']:.2f})\n  {hit['url']}")

    with ExitStack() as stack:
        wait = stack.enter_context(wait_for_signal())
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="doorsight-demo-")))
        context = scratch_context(scratch, outer.model_folder, listen, mqtt=f"mqtt://127.0.0.1:{mqtt_port}")
        _enrol(context, listed, password)
        address = stack.enter_context(clip.camera(clip.frames(listed, stranger)))
        stack.enter_context(broker(mqtt_port))
        stack.enter_context(subscribed(mqtt_port, on_hit))
        appliance = stack.enter_context(running(context, ()))
        say(f"Dashboard: {context.settings.dashboard_url}\nName:      {USER}\nPassword:  {password}")
        say(f"Broker:    {context.settings.mqtt}\n")
        say("Grace Hopper is on the watchlist and Eileen Collins is not. They walk past again and again,")
        say("but a visit raises one hit. Reject it in the dashboard to get another. Ctrl-C ends the demo.\n")
        with context.database() as db:
            cameras.add(db, "Front door", address, audit.COMMAND_LINE)
        wait(appliance)


def scratch_context(data: Path, model_folder: Path | None, listen: str | None, mqtt: str = "") -> Context:
    """With default settings, so that no variable meant for a real box sends made-up hits anywhere."""
    context = Context(data, model_folder)
    checked = load_settings(None, listen=listen or f"127.0.0.1:{free_port()}")
    context.settings = Settings.model_construct(listen=checked.listen, runtime=checked.runtime, mqtt=mqtt)
    return context


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _enrol(context: Context, portrait: Path, password: str) -> None:
    details = Details(reason="A public-domain portrait, enrolled for the demo")
    with context.database() as db:
        users.add(db, USER, users.ADMIN, password, audit.COMMAND_LINE)
        enrol.add_person(
            db, context.models, context.matcher(db), "Grace Hopper", [portrait], audit.COMMAND_LINE, details
        )
