"""Outside services, through Apprise. That is slow to load, so import this only for a destination that needs it."""

import contextvars
import logging
import re
import threading
from collections.abc import Hashable
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType, OverflowMode
from apprise.attachment.memory import AttachMemory

from device.alerts.notify import failure
from device.alerts.notify.bulletins import Bulletin
from device.alerts.notify.failure import Undelivered
from models.errors import UserError

ON_THE_BOX = "blink1 dbus gio glib gnome kde macosx qt swiftdialog syslog windows"
"""Schemes that act on the machine that sends."""
PLAIN = ("ntfy", "mailto", "pover", "gotify", "json", "form", "xml")
"""Services that show text as it is. Apprise passes some markup and mentions on to others, Telegram among them."""
MAX_HUNG = 4
"""Attempts that have run out of time and still go on, since Apprise cannot be interrupted."""
MAX_REMEMBERED = 100

_MARKUP = re.compile(r"(?m)[<>*~`@#|\\\[\]]|^[-+=]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|:(?=[\w+-]+:)(?!\d\d:)")
_FULL_WIDTH = 0xFEE0

_heard: contextvars.ContextVar[list[str]] = contextvars.ContextVar("heard")


def _overhear(record: logging.LogRecord) -> bool:
    if record.levelno >= logging.WARNING or str(record.msg).startswith("Socket Exception"):
        _heard.get([]).append(record.getMessage())
    return False


# Their records quote URLs, topics and messages, so none reaches a log. Why a connection failed is a debug record.
logging.getLogger("apprise").addFilter(_overhear)
logging.getLogger("apprise").setLevel(logging.DEBUG)
logging.getLogger("apprise").propagate = False
logging.getLogger("urllib3").setLevel(logging.CRITICAL)

# With no storage path and no plugin paths, it writes no file and loads no code but its own.
_ASSET = AppriseAsset(
    app_id="Doorsight",
    app_desc="Doorsight",
    app_url="",
    image_url_mask="",
    image_url_logo="",
    image_path_mask=False,
    interpret_emojis=False,
    pgp_autogen=False,
    pem_autogen=False,
    reject_url="*",
    reject_path="*",
)


class OutsideService:
    def __init__(self, url: str) -> None:
        scheme = url.partition("://")[0].lower()
        if scheme in ON_THE_BOX.split():
            raise UserError(f"{scheme}:// acts on this box, where nobody would see it. Choose a service such as ntfy.")
        self._url, self._hung = url, list[threading.Thread]()
        self._reached: dict[Hashable, set[str]] = {}
        self._plain = scheme.removesuffix("s") in PLAIN and "format=" not in url.lower()
        self._plugin()

    def _plugin(self) -> Any:
        """One for each attempt, since a hung one may still be using the last."""
        try:
            plugin: Any = Apprise.instantiate(self._url, _ASSET)
        except Exception:  # it would quote the URL
            plugin = None
        if plugin is None:
            raise UserError(
                "That URL is for no service that Apprise can use here, or a part of it is wrong or missing. "
                "It should look like ntfys://ntfy.sh/TOPIC or tgram://BOT_TOKEN/CHAT_ID."
            )
        if getattr(plugin, "detect_owner", False) and not plugin.targets:
            raise UserError("Alerts would go to whoever writes to the bot. Give tgram://BOT_TOKEN/CHAT_ID.")
        plugin.redirects = False
        plugin.socket_read_timeout = failure.TIMEOUT_SECONDS
        return plugin

    def send(self, bulletin: Bulletin, key: Hashable) -> None:
        """Where the URL names several targets, what is sent again under its `key` skips those who have it."""
        self._hung = [one for one in self._hung if one.is_alive()]
        if len(self._hung) >= MAX_HUNG:
            raise failure.timed_out()
        if len(self._reached) > MAX_REMEMBERED:
            del self._reached[next(iter(self._reached))]
        reached, heard, sent = self._reached.setdefault(key, set()), list[str](), threading.Event()

        def attempt() -> None:
            _heard.set(heard)
            try:
                if self._notify(bulletin, reached):
                    sent.set()
            except Exception as error:  # its traceback would quote the URL
                heard.append(repr(error))

        thread = threading.Thread(target=attempt, name="apprise", daemon=True)
        thread.start()
        thread.join(failure.TIMEOUT_SECONDS)
        if not sent.is_set():
            self._hung.append(thread)
            raise failure.timed_out() if thread.is_alive() else _explained(" ".join(heard))
        del self._reached[key]

    def _notify(self, bulletin: Bulletin, reached: set[str]) -> bool:
        plugin = self._plugin()
        if plugin.overflow_mode != OverflowMode.SPLIT:  # whose pieces could not be told apart
            # Plugins call these for each target. Apprise's own remember only for the length of one call.
            plugin.is_delivered = lambda key, per_message=False: repr(key) in reached
            plugin.mark_delivered = lambda key, per_message=False: reached.add(repr(key))
        text = "\n".join(bulletin.lines)
        body = f"{text if self._plain else defused(text)}\n{bulletin.link}"
        face = None
        if bulletin.face and plugin.attachment_support:
            face = AttachMemory(content=bulletin.face, name="face.jpg", mimetype="image/jpeg")
        kind = NotifyType.WARNING if bulletin.urgent else NotifyType.INFO
        return bool(plugin.notify(body, bulletin.title, kind, attach=face, body_format=NotifyFormat.TEXT))


def defused(text: str) -> str:
    """What could be markup, an emoji's code or a mention becomes its full-width twin, which only looks the same."""
    return _MARKUP.sub(lambda found: chr(ord(found[0]) + _FULL_WIDTH), text)


def _explained(heard: str) -> Undelivered:
    """Apprise says only that it failed. The cause is in its log."""
    if status := re.search(r"error=([345]\d\d)", heard):
        return failure.answered(int(status[1]))
    if "CERTIFICATE_VERIFY_FAILED" in heard:
        return Undelivered("its certificate is not trusted")
    if re.search(r"Socket Exception: \(53[045],", heard):
        return Undelivered("its mail server refused the login", "refused")
    if "connection error" in heard.lower():
        return Undelivered("it cannot be reached")
    return Undelivered("it did not accept the message", "failed")
