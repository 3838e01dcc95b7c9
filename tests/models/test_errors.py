import ast
import socket
import ssl
from pathlib import Path

import pytest

from device.capture.onvif.streams import streams
from models.errors import UserError, in_words

ROOT = Path(__file__).parents[2]
SYSTEM_ERRORS = {"OSError", "Exception", "FFmpegError", "SSLError", "PermissionError", "UNREADABLE"}


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (PermissionError(13, "Permission denied", "/data/a"), "/data/a: Permission denied"),
        (socket.gaierror(-2, "Name or service not known"), "Name or service not known"),
        (ssl.SSLError(1, "[SSL: WRONG_VERSION_NUMBER] wrong version number (_ssl.c:1006)"), "wrong version number"),
        ("it failed: [Errno 28] No space left on device", "it failed: No space left on device"),
        (UserError("Name it [1] or so."), "Name it [1] or so."),
    ],
)
def test_a_systems_error_loses_its_number(error, words):
    assert in_words(error) == words


def test_an_onvif_camera_that_refuses_is_told_of_in_words():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match=r"does not answer: Connection refused\. Check"):
            streams(f"127.0.0.1:{closed.getsockname()[1]}", "", "")


def quoted(handler):
    """What a handler turns into text as it stands: in an f-string, with str or print, or in the log."""
    for node in ast.walk(handler):
        if isinstance(node, ast.FormattedValue):
            yield node.value
        elif isinstance(node, ast.Call) and ast.unparse(node.func).partition(".")[0] in ("str", "print", "log"):
            yield from node.args


def test_no_handler_quotes_a_systems_error_as_it_stands():
    found = [
        f"{path.relative_to(ROOT)}:{handler.lineno}"
        for package in ("dashboard", "device", "doorsight", "evaluation", "models")
        for path in (ROOT / package).rglob("*.py")
        if " as error:" in (source := path.read_text())
        for handler in ast.walk(ast.parse(source))
        if isinstance(handler, ast.ExceptHandler) and handler.name
        if SYSTEM_ERRORS & {ast.unparse(node).rpartition(".")[2] for node in ast.walk(handler.type)}
        if handler.name in map(ast.unparse, quoted(handler))
    ]
    assert found == []
