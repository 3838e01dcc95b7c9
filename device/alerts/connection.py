"""One connection to the broker."""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from device.addresses import Broker

KEEPALIVE_SECONDS = 15
ANSWER_SECONDS = 5


class Connection:
    """It is never reopened: paho would send its own queue again, and that may name someone erased meanwhile."""

    def __init__(self, broker: Broker, device_id: str, wake: Callable[[], None]) -> None:
        """Raises OSError, with the reason, unless the broker accepts us. `wake` is called when there is news."""
        self.acknowledged: SimpleQueue[int] = SimpleQueue()
        self.problem: str | None = None
        self._prefix = f"doorsight/{device_id}/"
        self._wake = wake
        self._answered = threading.Event()
        client = self._client = mqtt.Client(
            CallbackAPIVersion.VERSION2, client_id=f"doorsight-{device_id}", reconnect_on_failure=False
        )
        client.on_connect, client.on_disconnect, client.on_publish = self._on_connect, self._on_lost, self._on_publish
        client.will_set(self._prefix + "status", "offline", qos=1, retain=True)
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set()
        client.connect(broker.host, broker.port, KEEPALIVE_SECONDS)
        client.loop_start()
        if not self._answered.wait(ANSWER_SECONDS) or self.problem:
            problem = self.problem or "it did not answer"
            self.close()
            raise ConnectionError(problem)
        self.publish("status", "online", retain=True)

    def publish(self, topic: str, payload: str, *, retain: bool = False) -> int:
        """Returns the number that appears in `acknowledged` once the broker has the message."""
        return self._client.publish(self._prefix + topic, payload, qos=1, retain=retain).mid

    def close(self) -> None:
        if self._client.is_connected():
            # A clean disconnect sends no will.
            self.publish("status", "offline", retain=True)
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            self.problem = f"it refused the login ({str(reason).lower()})"
        self._answered.set()

    def _on_lost(self, *_: Any) -> None:
        self.problem = self.problem or "the connection was lost"
        self._answered.set()
        self._wake()

    def _on_publish(self, _client: Any, _data: Any, number: int, *_: Any) -> None:
        self.acknowledged.put(number)
        self._wake()
