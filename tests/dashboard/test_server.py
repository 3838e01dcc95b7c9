"""The dashboard on waitress: behind a proxy, and with many viewers."""

import io
import re
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest
from waitress import buffers
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from tests.dashboard.site import PASSWORD, png

PROXIED = {"Host": "door.test", "X-Forwarded-Proto": "https", "Referer": "https://door.test:8443/login"}


def log_in(port, headers, password=PASSWORD, source="127.0.0.1"):
    with closing(HTTPConnection("127.0.0.1", port, source_address=(source, 0))) as connection:
        connection.request("GET", "/login", headers=headers)
        page = connection.getresponse()
        token = re.search('"csrf-token" content="([^"]+)"', page.read().decode())[1]
        sent = {
            "Cookie": page.headers["Set-Cookie"].partition(";")[0],
            "Content-Type": "application/x-www-form-urlencoded",
        }
        connection.request(
            "POST", "/login", urlencode({"name": "guard", "password": password, "csrf_token": token}), headers | sent
        )
        answer = connection.getresponse()
        answer.read()
        return answer


def test_a_login_works_directly_and_through_a_tls_proxy(port):
    direct, proxied = log_in(port, {}), log_in(port, PROXIED)
    assert direct.headers["Location"] == proxied.headers["Location"] == "/"
    assert "Secure" not in direct.headers["Set-Cookie"]
    assert "Secure" in proxied.headers["Set-Cookie"]


def test_the_limit_follows_the_client_that_the_proxy_names_and_believes_nobody_else(port):
    def status(forwarded, **options):
        return log_in(port, PROXIED | {"X-Forwarded-For": forwarded}, **options).status

    assert [status(f"127.0.1.{claimed}, 127.0.0.8", password="wrong") for claimed in range(11)] == [400] * 10 + [429]
    assert status("127.0.0.9") == 302
    assert status("127.0.0.9", source="127.0.0.8") == 429


def test_many_open_connections_leave_room_for_another(port):
    with ExitStack() as stack:
        for _ in range(150):
            connection = stack.enter_context(closing(HTTPConnection("127.0.0.1", port, timeout=30)))
            connection.request("GET", "/alarms")
            connection.getresponse().read()
        assert log_in(port, {}).status == 302


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("role", "path", "status"),
    [
        (None, "/api/v1/people", 401),
        (None, "/login", 413),
        (None, "/nowhere", 404),
        ("reviewer", "/api/v1/people", 403),
        ("admin", "/api/v1/hits/any/reviews", 413),
        ("admin", "/api/v1/people", 201),
    ],
)
def test_a_large_body_reaches_the_disk_only_for_someone_who_may_send_it(
    site, port, monkeypatch, role, path, status, chunked
):
    files, real = [], buffers.TempfileBasedBuffer
    monkeypatch.setattr(buffers, "TempfileBasedBuffer", lambda *given: files.append(1) or real(*given))
    photo = FileStorage(io.BytesIO(png(20) + bytes(2_000_000)), "large.png")
    boundary, body = encode_multipart({"name": "Large", "photos": photo})
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    if role:
        headers["Authorization"] = site.api(role=role).environ_base["HTTP_AUTHORIZATION"]
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", path, iter([body]) if chunked else body, headers)
        answer = connection.getresponse()
        assert answer.status == status, answer.read()
    assert bool(files) == (status == 201)
