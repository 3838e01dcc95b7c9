"""Real receivers of alerts, on loopback: an HTTP server and a mail server."""

import email
import email.policy
import json
import os
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller

from tests.support.processes import free_port, wait_until

HANG, TRICKLE = "hang", "trickle"


@dataclass
class Post:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ExitStack):
    """`answer` is a status, HANG or TRICKLE, or a function from a Post to one. `taken` has those answered with 200."""

    def __init__(self, answer=200, port=0, tls=None):
        super().__init__()
        self.answer, self.posts, self.taken, self._closing = answer, [], [], threading.Event()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                with suppress(OSError):
                    receiver._respond(self, Post(self.path, {k.lower(): v for k, v in self.headers.items()}, body))

            do_GET = do_POST

            def log_message(self, *_):
                pass

        server = self.enter_context(ThreadingHTTPServer(("127.0.0.1", port), Handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        self.place = f"127.0.0.1:{server.server_port}"
        self.url = f"http{'s' if tls else ''}://{self.place}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        self.callback(server.shutdown)
        self.callback(self._closing.set)

    def _respond(self, request, post):
        self.posts.append(post)
        answer = self.answer(post) if callable(self.answer) else self.answer
        if answer == HANG:
            self._closing.wait()
        elif answer == TRICKLE:
            while not self._closing.wait(0.05):
                request.wfile.write(b"H")
        else:
            if answer == 200:
                self.taken.append(post)
            request.send_response(answer)
            request.send_header("Location", "/elsewhere")
            request.send_header("Content-Length", "0")
            request.end_headers()

    def wait_for(self, count=1):
        """The JSON of all that it has taken, once there are this many."""
        wait_until(lambda: len(self.taken) >= count, what=f"{count} posts")
        return [post.json for post in self.taken]


@contextmanager
def mail_server():
    mails = []

    async def keep(_server, _session, envelope):
        mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    controller = Controller(SimpleNamespace(handle_DATA=keep), "127.0.0.1", free_port(), server_hostname="localhost")
    controller.start()
    try:
        url = f"mailto://127.0.0.1:{controller.port}?from=box@example.org&to=guard@example.org"
        yield SimpleNamespace(url=url, mails=mails)
    finally:
        controller.stop()


if __name__ == "__main__":  # PORT: a receiver to kill, which prints each body before it answers
    with Receiver(lambda post: os.write(1, post.body + b"\n") and 200, int(sys.argv[1])):
        sys.stdin.read()
