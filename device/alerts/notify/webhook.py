"""One POST of an event, signed as Standard Webhooks describes.

It uses http.client, which follows no redirect, reads no proxy or login from the environment, and logs nothing.
"""

import base64
import hmac
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from string import punctuation
from urllib.parse import quote, unquote_to_bytes, urlsplit

from device.alerts.notify import failure
from device.alerts.notify.failure import Undelivered
from device.store.destinations import SECRET_PREFIX
from models.errors import UserError


class Webhook:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            self._host, self._port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            self._host = ""
        if not self._host or self._port == 0:
            raise UserError(
                "A webhook's URL looks like https://HOST/PATH, or https://USER:PASSWORD@HOST:PORT/PATH. "
                "In a password, write / as %2F, ? as %3F and # as %23."
            )
        self._path = quote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""), safe=punctuation)
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None
        self._headers = {"Content-Type": "application/json", "User-Agent": "Doorsight"}
        if parts.username or parts.password:
            login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
            self._headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"

    def post(self, event_id: str, body: str, secret: str) -> None:
        now = str(int(time.time()))
        key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
        signature = base64.b64encode(hmac.digest(key, f"{event_id}.{now}.{body}".encode(), "sha256")).decode()
        signed = {"webhook-id": event_id, "webhook-timestamp": now, "webhook-signature": f"v1,{signature}"}
        deadline = time.monotonic() + failure.TIMEOUT_SECONDS
        try:
            answer = self._exchange(body.encode(), self._headers | signed | {"Idempotency-Key": event_id}, deadline)
        except (OSError, HTTPException) as error:
            raise (failure.timed_out() if time.monotonic() >= deadline else Undelivered(_reason(error))) from None
        if not 200 <= answer.status < 300:
            wait = answer.headers.get("Retry-After", "")
            raise failure.answered(answer.status, float(wait) if wait.isdecimal() else 0)

    def _exchange(self, body: bytes, headers: dict[str, str], deadline: float) -> HTTPResponse:
        """The answer's body is not read."""
        with closing(self._connection()) as connection:
            connection.connect()
            # A socket's timeout starts afresh with every byte, and so never ends an answer that trickles.
            timer = threading.Timer(deadline - time.monotonic(), _hang_up, [connection.sock])
            timer.daemon = True
            timer.start()
            try:
                connection.request("POST", self._path, body, headers)
                with connection.getresponse() as answer:
                    return answer
            finally:
                timer.cancel()

    def _connection(self) -> HTTPConnection:
        if self._tls:
            return HTTPSConnection(self._host, self._port or 443, timeout=failure.TIMEOUT_SECONDS, context=self._tls)
        return HTTPConnection(self._host, self._port or 80, timeout=failure.TIMEOUT_SECONDS)


def _hang_up(connected: socket.socket) -> None:
    with suppress(OSError):
        socket.socket.shutdown(connected, socket.SHUT_RDWR)  # beneath TLS, which another thread is reading


def _reason(error: OSError | HTTPException) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message.partition(',')[0].rstrip('.').lower()})"
    if isinstance(error, ssl.SSLError):
        return "TLS failed, as it does if the receiver speaks only http"
    if isinstance(error, socket.gaierror):
        return "its host's name cannot be found"
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be reached ({error.strerror.lower()})"
    return "it gave no answer in HTTP"
