"""The daemon's wiring: the appliance, and the web server beside it."""

import logging
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from dashboard.app import create_app
from dashboard.server import serving
from device.base.addresses import parse_listen
from device.capture.source import parse_source
from device.service import failed_start
from device.service.appliance import Appliance
from device.service.soundness import Soundness
from device.store.cameras import CameraRecord
from doorsight.context import Context
from models.errors import UserError

log = logging.getLogger(__name__)


def log_progress() -> None:
    for package in ("doorsight", "dashboard", "device", "models"):
        logging.getLogger(package).setLevel(logging.INFO)


def given_cameras(addresses: Sequence[str]) -> list[CameraRecord]:
    """Cameras from the command line are named by their place in it, and are not stored."""
    return [
        CameraRecord(f"camera-{number}", f"camera-{number}", parse_source(address).address)
        for number, address in enumerate(addresses, 1)
    ]


@contextmanager
def running(context: Context, cameras: Sequence[CameraRecord]) -> Iterator[Appliance]:
    with _listen(context.settings.listen) as listener, failed_start.telling(context.folder, context.settings):
        # With port 0, the system has only now chosen one.
        bound = f"{context.settings.listen.rpartition(':')[0]}:{listener.getsockname()[1]}"
        settings = context.settings.model_copy(update={"listen": bound})
        matcher = Soundness().carry_on(context.database, context.matcher)
        models = context.models
        log.info("Running %s on %s: %s", models.embedder.model.id, models.runtime, models.runtime_reason)
        with (
            Appliance(context.folder, settings, models, matcher, cameras, context.settings_file) as appliance,
            serving(create_app(appliance), listener),
        ):
            failed_start.clear(context.folder, appliance.dispatcher)
            log.info("The dashboard is at %s", settings.dashboard_url)
            yield appliance


def _listen(address: str) -> socket.socket:
    host, port = parse_listen(address)
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0].lower()
        raise UserError(f"Cannot listen on {address}: {reason}. Choose another address with --listen.") from error
