"""Pictures, downloads and errors as responses."""

import base64
import errno
import logging
import sqlite3
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import IO, Any

from flask import Flask, Response, flash, jsonify, make_response, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException

from dashboard.current import appliance, found, is_api, is_script
from device.store.database import is_damage
from device.store.versions import Outdated
from models.errors import UserError

log = logging.getLogger(__name__)

DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)


def done(message: str, endpoint: str = ".index", **values: Any) -> ResponseReturnValue:
    """On to a page, which says what has been done."""
    flash(message)
    return redirect(url_for(endpoint, **values))


def jpeg_response(picture: bytes | None) -> Response:
    return Response(found(picture, "picture"), mimetype="image/jpeg")


def inline_jpeg(picture: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}"


def download(name: str, write: Callable[[IO[bytes]], None]) -> Response:
    """`name` is made of ids and fixed words, never of users' text. The file has no name on disk, so none is left."""
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile(dir=appliance().folder.path))
        write(file)
        on_failure.pop_all()
    file.seek(0)
    return send_file(file, as_attachment=True, download_name=name)


def csv_download(name: str, lines: Iterable[str]) -> Response:
    return Response(lines, mimetype="text/csv", headers={"Content-Disposition": f"attachment; filename={name}"})


def handle_errors(app: Flask) -> None:
    app.register_error_handler(UserError, lambda error: _refusal(400, str(error)))
    app.register_error_handler(Outdated, lambda error: _refusal(409, str(error)))
    app.register_error_handler(CSRFError, lambda _: _refusal(400, "This page is out of date. Reload it and try again."))
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(Exception, _storage_error)
    app.after_request(_redirect_for_script)


def _http_error(error: HTTPException) -> Response:
    response = _refusal(error.code or 500, error.description or error.name)
    response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
    if error.code == 401 and is_api():
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _storage_error(error: Exception) -> Response:
    """Any other failure is our own fault, and gets its traceback."""
    soundness = appliance().soundness
    if is_damage(error):
        soundness.note(error)
    if isinstance(error, OSError) and error.errno in DISK_ERRORS:
        text = f"The disk cannot be used just now: {str(error.strerror).lower()}. See System, then try again."
    elif isinstance(error, sqlite3.OperationalError) and not is_damage(error):
        text = f"The database cannot be used just now: {error}. See System, then try again."
    elif not (text := soundness.problem() or ""):  # what a bad page yields can fail in any way
        raise error
    log.error("Cannot answer a request: %r", error)
    return _refusal(503, text)


def _refusal(status: int, text: str) -> Response:
    if is_api() or is_script():
        return make_response(jsonify(error=text), status)
    # A guard who follows a link to an erased hit, and stays there, must still hear the next one.
    is_page = "text/html" in request.accept_mimetypes.values()  # not a picture that has gone
    try:
        with_alarms = status < 500 and is_page and current_user.is_authenticated
        return make_response(render_template("error.html", status=status, text=text, with_alarms=with_alarms), status)
    except sqlite3.DatabaseError:  # every page asks who is logged in
        return Response(text, status, mimetype="text/plain")


def _redirect_for_script(response: Response) -> Response:
    """A form sent by script keeps its input when refused. When accepted, the script is told where to go."""
    return jsonify(location=response.location) if is_script() and response.status_code == 302 else response
