"""One connection to the broker."""

import secrets
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from device.alerts.access import Access
from models.errors import UserError

KEEPALIVE_SECONDS = 10
LOGIN_SECONDS = 5
ANSWER_SECONDS = 10
UNSUPPORTED_VERSION = 0x84
NO_SUCH_ACCOUNT = (0x86, 0x87)
MAX_HANG_UPS = 3
"""Some brokers hang up on a topic that they forbid. What alerts can do without is tried no more often than this."""
MAX_RECEIVED_BYTES = 64 << 20
"""Of messages not yet collected. Later ones are dropped."""


class _NoLogin(ConnectionError):
    """A broker that speaks no MQTT 5 may hang up, or fall silent."""


class LoginRefused(ConnectionError):
    """The broker knows no such account."""


class _TlsSocket(ssl.SSLSocket):
    def do_handshake(self, block: bool = False) -> None:
        try:
            super().do_handshake(block)
        except OSError:
            self.close()  # paho leaves it open
            raise


def connect(access: Access, purpose: str, wake: Callable[[], None] = lambda: None, will: str = "") -> "Connection":
    """Raises ConnectionError, with the reason in plain words, unless the broker accepts us.

    MQTT 5 comes first, since under 3.1.1 a broker acknowledges even what its topic rules make it throw away.
    """
    try:
        return Connection(access, purpose, wake, will, mqtt.MQTTv5)
    except _NoLogin:
        if access.account.managed:  # our own speaks it, and was only slow or restarting
            raise
    return Connection(access, purpose, wake, will, mqtt.MQTTv311)


@contextmanager
def briefly(access: Access) -> Iterator["Connection"]:
    """For a command. It leaves the daemon's connection and the box's status alone."""
    try:
        with closing(connect(access, secrets.token_hex(4))) as connection:
            yield connection
    except ConnectionError as error:
        raise UserError(f"Cannot use the broker at {access.account.broker}: {error}.") from None


class Connection:
    """It is never reopened: paho would send its own queue again, and that may name someone erased meanwhile."""

    def __init__(
        self, access: Access, purpose: str, wake: Callable[[], None], will: str, version: MQTTProtocolVersion
    ) -> None:
        """`wake` is called when there is news. `will` is a topic that is to say "offline" when we are gone."""
        self.tells_refusals = version == mqtt.MQTTv5
        self._wake, self._will = wake, will
        self._changed = threading.Condition()
        self._problem: str | None = None
        self._login: ReasonCode | None = None
        self._answers: dict[int, str | None] = {}
        self._unasked: set[int] = set()  # paho answers QoS 0 itself, which is no sign that the broker is there
        self._received: list[tuple[str, bytes]] = []
        self._received_bytes = 0
        broker = access.account.broker
        name = f"doorsight-{access.device_id}-{purpose}"
        client = self._client = mqtt.Client(
            CallbackAPIVersion.VERSION2, name, protocol=version, reconnect_on_failure=False
        )
        if will:
            client.will_set(will, "offline", qos=1, retain=True)
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if context := access.tls():
            context.sslsocket_class = _TlsSocket
            client.tls_set_context(context)
        try:
            self._open(broker.host, broker.port, broker.tls)
        except OSError:
            self.close()
            raise

    def _open(self, host: str, port: int, tls: bool) -> None:
        client = self._client
        client.on_connect, client.on_disconnect, client.on_message = self._on_login, self._on_lost, self._on_message
        client.on_publish, client.on_subscribe = self._on_published, self._on_subscribed
        client.on_unsubscribe = self._on_subscribed
        client.on_socket_open = _without_delay
        try:
            client.connect(host, port, KEEPALIVE_SECONDS)
        except OSError as error:
            raise ConnectionError(_in_words(error)) from None
        client.loop_start()
        with suppress(ConnectionError):
            self._wait(lambda: self._login is not None, LOGIN_SECONDS)
        if self._login is None and not self._problem:
            raise _NoLogin("it did not answer")
        if self._login is None or self._login.value == UNSUPPORTED_VERSION:
            hint = "another client certificate, in mqtt_certificate" if tls else "TLS, as mqtts://"
            raise _NoLogin(f"it hung up at the login, so it may not be ready yet, or may want {hint}")
        if self._login.is_failure:
            kind = LoginRefused if self._login.value in NO_SUCH_ACCOUNT else ConnectionError
            raise kind(f"it refused the login ({str(self._login).lower()}); check the user and password")

    def check(self) -> None:
        if self._problem:
            raise ConnectionResetError(self._problem)

    def publish(self, topic: str, payload: str | bytes, *, retain: bool = False, qos: int = 1) -> int:
        """Returns the number that appears in `answers`, at QoS 1."""
        number = self._client.publish(topic, payload, qos, retain).mid
        if not qos:
            self._unasked.add(number)
        return number

    def deliver(self, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        """Publish, and wait until the broker has it."""
        if refusal := self._answer(self.publish(topic, payload, retain=retain)):
            raise ConnectionError(refused(topic, refusal))

    def listen(self, topic: str) -> int:
        """Subscribe without waiting for the answer."""
        return self._client.subscribe(topic, qos=0)[1] or 0

    def subscribe(self, topic: str) -> None:
        if refusal := self._answer(self.listen(topic)):
            raise ConnectionError(f"it refused a subscription to {topic} ({refusal}); check its topic rules")

    def retained(self, topic: str) -> list[tuple[str, bytes]]:
        """Subscribe, and return all that has been received once the retained messages are in."""
        self.subscribe(topic)
        # The answer to anything asked now comes after the messages that the subscription brought.
        self._answer(self._client.unsubscribe("doorsight/nothing")[1] or 0)
        return self.received()

    def answers(self) -> dict[int, str | None]:
        """Those since the last call: by each message's number, why it was refused, or None."""
        with self._changed:
            answers, self._answers = self._answers, {}
        for number in self._unasked & answers.keys():
            self._unasked.remove(number)
            del answers[number]
        return answers

    def received(self, *, wait: bool = False) -> list[tuple[str, bytes]]:
        """The topic and payload of each message since the last call."""
        with self._changed:
            self._wait(lambda: bool(self._received) or not wait)
            received, self._received, self._received_bytes = self._received, [], 0
        return received

    def receives(self, topic: str, payload: bytes, seconds: float) -> bool:
        with suppress(ConnectionError):
            self._wait(lambda: (topic, payload) in self._received, seconds)
            return True
        return False

    def close(self) -> None:
        client = self._client
        if self._will and client.is_connected():
            with suppress(ConnectionError):  # a clean disconnect sends no will
                self._answer(self.publish(self._will, "offline", retain=True), seconds=0.5)
        client.disconnect()
        client.loop_stop()
        client.__del__()  # paho has no other way to close its sockets, and a traceback can keep it alive for long
        # A cycle through these would keep its unsent messages in memory.
        client.on_connect = client.on_disconnect = client.on_message = None
        client.on_publish = client.on_subscribe = client.on_unsubscribe = None

    def _answer(self, number: int, seconds: float = ANSWER_SECONDS) -> str | None:
        with self._changed:
            self._wait(lambda: number in self._answers, seconds)
            return self._answers.pop(number)

    def _wait(self, done: Callable[[], bool], seconds: float = ANSWER_SECONDS) -> None:
        with self._changed:
            self._changed.wait_for(lambda: done() or self._problem, seconds)
            if not done():
                self.check()
                raise ConnectionError("it did not answer")

    @contextmanager
    def _news(self) -> Iterator[None]:
        with self._changed:
            yield
            self._changed.notify_all()
        self._wake()

    def _on_login(self, _client: Any, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        with self._news():
            self._login = reason

    def _on_lost(self, _client: Any, _data: Any, flags: mqtt.DisconnectFlags, reason: ReasonCode, _: Any) -> None:
        with self._news():
            said = flags.is_disconnect_packet_from_server and reason.is_failure
            self._problem = f"it ended the connection ({str(reason).lower()})" if said else "the connection was lost"

    def _on_published(self, _client: Any, _data: Any, number: int, reason: ReasonCode, _properties: Any) -> None:
        with self._news():
            self._answers[number] = str(reason).lower() if reason.is_failure else None

    def _on_subscribed(self, client: Any, data: Any, number: int, reasons: list[ReasonCode], properties: Any) -> None:
        self._on_published(client, data, number, reasons[0] if reasons else ReasonCode(PacketTypes.PUBACK), properties)

    def _on_message(self, _client: Any, _data: Any, message: mqtt.MQTTMessage) -> None:
        with self._news():
            if self._received_bytes < MAX_RECEIVED_BYTES:
                self._received.append((message.topic, bytes(message.payload)))
                self._received_bytes += len(message.payload) + 200


def refused(topic: str, reason: str) -> str:
    return (
        f"it refused a message on {topic} ({reason}); check its topic rules for this account, and the device_id setting"
    )


def _without_delay(_client: Any, _data: Any, opened: Any) -> None:
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)


def _in_words(error: OSError) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message.rstrip('.')}); check mqtt_ca and the address"
        case ssl.SSLError() | ConnectionResetError() | BrokenPipeError():
            return "TLS failed; check that this is its TLS port, and whether it wants a client certificate"
        case socket.gaierror():
            return "its name is unknown to DNS"
        case TimeoutError():
            return "it did not answer"
    return (error.strerror or str(error)).lower()
