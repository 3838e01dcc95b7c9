"""Under systemd: readiness, status, the watchdog and the journal. Elsewhere these do nothing."""

import importlib
import logging
import os
import sys
from types import ModuleType

from models.errors import UserError


def notify(*lines: str) -> None:
    """Such as READY=1; see sd_notify(3)."""
    if "NOTIFY_SOCKET" in os.environ:
        _binding("daemon").notify("\n".join(" ".join(line.split()) for line in lines))


def log_to_journal() -> None:
    """If standard error goes there. Each entry then has its priority, its place in the code, and its `extra` fields."""
    stream = os.fstat(sys.stderr.fileno())
    if "NOTIFY_SOCKET" in os.environ and os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}":
        logging.getLogger().handlers = [_binding("journal").JournalHandler(SYSLOG_IDENTIFIER="doorsight")]


def _binding(name: str) -> ModuleType:
    try:
        return importlib.import_module(f"systemd.{name}")
    except ImportError:
        raise UserError(
            "systemd waits to be notified, and systemd-python is missing. Install the extra `systemd`."
        ) from None
