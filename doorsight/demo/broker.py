"""An MQTT broker inside this process, and a subscriber to its hits."""

import asyncio
import io
import json
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import paho.mqtt.client as mqtt
from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker
from paho.mqtt.enums import CallbackAPIVersion

from models.errors import UserError

ANSWER_SECONDS = 20


class _Replaying(StreamReaderAdapter):  # type: ignore[misc]
    def __init__(self, head: bytes, reader: asyncio.StreamReader) -> None:
        super().__init__(reader)
        self._head = io.BytesIO(head)

    async def read(self, n: int = -1) -> bytes:
        head = self._head.read(n)
        rest: bytes = await super().read(n - len(head) if n > 0 else n)
        return head + rest


class _Broker(Broker):  # type: ignore[misc]
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self._writers: list[asyncio.StreamWriter] = []

    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        """amqtt speaks MQTT 3.1.1, and hangs on an MQTT 5 login that has a will. Hang up, so the box steps down."""
        self._writers.append(writer)
        head = await reader.read(16)
        if b"MQTT\x05" in head:
            await self.turn_away(reader, writer)
        else:
            await self.external_connected(_Replaying(head, reader), StreamWriterAdapter(writer), listener_name)

    async def turn_away(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.close()

    async def shutdown(self) -> None:
        """amqtt leaves some connections open."""
        await super().shutdown()
        for writer in self._writers:
            writer.transport.abort()
        await asyncio.gather(*(writer.wait_closed() for writer in self._writers), return_exceptions=True)


@contextmanager
def broker(port: int) -> Iterator[None]:
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.ERROR)  # they warn of every ordinary disconnection
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def start() -> Broker:
        server = _Broker(config)
        await server.start()
        return server

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(start())
    thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()
    try:
        yield
    finally:
        asyncio.run_coroutine_threadsafe(server.shutdown(), loop).result(ANSWER_SECONDS)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def subscribed(port: int, on_hit: Callable[[str, dict[str, Any]], None]) -> Iterator[None]:
    """`on_hit` is given the topic and the event's data."""
    ready = threading.Event()
    client = mqtt.Client(CallbackAPIVersion.VERSION2, client_id="demo-subscriber")
    client.on_subscribe = lambda *_: ready.set()
    client.on_message = lambda _client, _data, message: on_hit(message.topic, json.loads(message.payload)["data"])
    client.connect("127.0.0.1", port)
    client.subscribe("doorsight/+/hit", qos=1)
    client.loop_start()
    try:
        if not ready.wait(ANSWER_SECONDS):
            raise UserError("The demo's broker did not answer. Run the demo again.")
        yield
    finally:
        client.disconnect()
        client.loop_stop()
