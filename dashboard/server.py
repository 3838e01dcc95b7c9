"""The dashboard on waitress."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import Flask
from waitress import wasyncore
from waitress.server import create_server

from dashboard.spooling import channel_for

THREADS = 8
CONNECTIONS = 500
"""Each browser keeps up to six open, idle or not."""
STOP_SECONDS = 1


@contextmanager
def serving(app: Flask, listener: socket.socket) -> Iterator[None]:
    """Serve inside the block. A proxy on this box, and nobody else, may say who the client is and if it used TLS."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a page's pictures queue up
    sockets: dict[int, Any] = {}
    server: Any = create_server(
        app,
        map=sockets,
        sockets=[listener],
        ident="doorsight",
        threads=THREADS,
        connection_limit=CONNECTIONS,
        asyncore_use_poll=True,
        max_request_body_size=app.config["MAX_CONTENT_LENGTH"],
        trusted_proxy="::1" if listener.family == socket.AF_INET6 else "127.0.0.1",
        trusted_proxy_headers="x-forwarded-for x-forwarded-proto",
    )
    server.channel_class = channel_for(app)
    thread = threading.Thread(target=server.run, name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown(timeout=STOP_SECONDS)
        # On the server's own thread, whose loop ends once it has no sockets.
        server.trigger.pull_trigger(lambda: wasyncore.close_all(sockets))
        thread.join(STOP_SECONDS)
