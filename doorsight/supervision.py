"""The daemon's main thread: it waits for a signal, and meanwhile tells systemd how things stand."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from device.service.appliance import Appliance
from device.service.systemd import notify
from models.errors import UserError

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1
NOTIFY_EVERY = 10
EXIT_SECONDS = 4.6
"""From the signal. What still hangs then is left behind, which the database takes as it would a crash."""


@contextmanager
def wait_for_signal() -> Iterator[Callable[[Appliance], None]]:
    """Catch SIGTERM and SIGINT from now on, and give a function that waits for one."""
    deadline = threading.Timer(EXIT_SECONDS, _give_up)
    deadline.daemon = True
    signalled = []

    def on_signal(number: int, _frame: object) -> None:
        signalled.append(number)  # it takes no lock, since it may have interrupted that lock's holder
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # another Ctrl-C ends the process at once

    def wait(appliance: Appliance) -> None:
        notify("READY=1")
        turns = 0
        while not signalled and not appliance.failed.is_set():
            if turns % NOTIFY_EVERY == 0:
                notify(f"STATUS={status(appliance)}", *(["WATCHDOG=1"] if appliance.turning else []))
            turns += 1
            time.sleep(POLL_SECONDS)
        deadline.start()
        notify("STOPPING=1", "STATUS=Deciding open tracks")
        if not signalled:
            raise UserError("Doorsight stopped because one of its threads failed; see the log above.")

    before = {number: signal.signal(number, on_signal) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield wait
    finally:
        deadline.cancel()
        for number, handler in before.items():
            signal.signal(number, handler)


def status(appliance: Appliance) -> str:
    """The line that `systemctl status` shows. It reads no file, so a hung disk does not hold up the watchdog."""
    vitals = appliance.vitals()
    watching = f"Cameras online: {vitals.cameras_online} of {vitals.cameras}. People: {vitals.people:,}."
    return " ".join([*vitals.faults, watching, f"Running {vitals.embedder} on {appliance.models.runtime}."])


def _give_up() -> None:
    os.write(2, b"Doorsight did not stop in time, so it is leaving the rest undone.\n")
    os._exit(1)
