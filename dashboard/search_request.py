"""Starting a search from a request's form, as the page and the API both do."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO

from flask import abort, current_app, request
from pydantic import Field
from sqlite_utils import Database

from dashboard.current import appliance, database, found
from dashboard.inputs import PHOTOS_BYTES, Timed, parsed
from dashboard.people import stored_person
from dashboard.permissions import user
from dashboard.search_job import KEPT_MINUTES, Search, Searches
from device.base.periods import ALWAYS
from device.capture.video import Video
from device.search import query as queries
from device.search.auditing import checked_reason, record_search
from device.search.filmed import FilmedSearch
from device.search.held import HeldScores, search_held
from device.search.query import Query
from device.search.ranking import Ranking, Scorer
from device.search.recordings import Loss, Recording, Skipped
from device.store import passes
from device.store.erasure import count_erased
from device.store.passes import Scope
from device.watchlist.choice import SeveralFaces, choose
from device.watchlist.photo_files import Unusable, decode_photo
from models.errors import UserError

MAX_BYTES = 500_000_000
MAX_HOURS = 2
PATIENCE_SECONDS = 2
"""A search of held passes is nearly always done by then, and so needs no second request."""
_TOO_LONG = f"The clip is longer than {MAX_HOURS} hours. Cut it, or use `doorsight search`, which has no limit."


class SearchFields(Timed):
    reason: str = ""
    """Such as a case number. It goes into the audit trail."""
    person_id: str = ""
    """In place of a photo."""
    pass_id: str = ""
    """In place of a photo. A hit has its pass's id."""
    face: int | None = Field(None, ge=0)
    """Of several in the photo, from 0 at the left."""
    camera_id: list[str] = Field([])
    """By default, all."""


def searches() -> Searches:
    kept: Searches = current_app.extensions["searches"]
    return kept


def kept_search(search_id: str) -> Search:
    if not (search := searches().get(database(), search_id)):
        abort(404, f"There is no such search. Each is forgotten after {KEPT_MINUTES} minutes, or if anyone is erased.")
    return search


def start_search(ask: bool = False) -> Search:
    """Raises SeveralFaces if none stands out in the photo or, with `ask`, if there are several at all."""
    sent = {key: value for key, value in request.form.items() if value}
    fields = parsed(SearchFields, sent | {"camera_id": request.form.getlist("camera_id")})
    if unknown := request.files.keys() - {"photo", "clip"}:
        raise UserError(f"Cannot use {min(unknown)!r}: send files as 'photo' and 'clip'.")
    reason, scope, clip = checked_reason(fields.reason), Scope(fields.camera_id, fields.period), _file("clip")
    if clip and (scope.camera_ids or scope.period != ALWAYS):
        raise UserError("A clip is searched whole. Clear the cameras and times, or leave out the clip.")
    searches().check_room(bool(clip))
    query = _query(fields, ask)
    search = Search(
        query, reason, bool(clip), count_erased(database()), remarks=[query.warning] if query.warning else []
    )
    record = partial(record_search, database(), user().id, "search clip" if clip else "search passes", reason, query)
    if clip:
        _start_on_clip(search, record, clip)
    else:
        _start_on_held(search, record, scope)
    return search


def _file(name: str) -> IO[bytes] | None:
    if len(files := [file for file in request.files.getlist(name) if file.filename]) > 1:
        raise UserError(f"Send one {name} at a time.")
    return files[0].stream if files else None


def _query(fields: SearchFields, ask: bool) -> Query:
    db, box, photo = database(), appliance(), _file("photo")
    if sum(map(bool, (photo, fields.person_id, fields.pass_id))) != 1:
        raise UserError("Say whom to search for, with one of these: a photo, a person or a pass.")
    if fields.person_id:
        return queries.of_person(db, box.models.embedder, box.matcher.gallery, stored_person(fields.person_id).id)
    if not photo:
        return queries.of_pass(db, box.models.embedder, found(passes.get(db, fields.pass_id), "pass"))
    if len(data := photo.read(PHOTOS_BYTES + 1)) > PHOTOS_BYTES:
        raise UserError(f"The photo is larger than {PHOTOS_BYTES // 10**6} MB. Save a smaller copy.")
    try:
        return queries.of_photo(
            box.models.embedder, choose(box.models.detector, decode_photo(data), fields.face, ask).crop
        )
    except SeveralFaces:
        raise
    except Unusable as error:
        raise UserError(f"The photo cannot be used: {error}.") from error


def _start_on_held(search: Search, record: Callable[[], None], scope: Scope) -> None:
    embedder, scorer = appliance().models.embedder, Scorer(appliance().matcher, search.query)

    def work(db: Database, pace: Callable[[float], None]) -> HeldScores:
        return search_held(db, embedder, scorer, scope, lambda done, total: pace(done / total))

    searches().start(search, record, work)
    search.finished.wait(PATIENCE_SECONDS)


def _start_on_clip(search: Search, record: Callable[[], None], upload: IO[bytes]) -> None:
    """The upload is a file with no name. It is read through its descriptor, so not even a kill leaves it behind."""
    box = appliance()
    filmed = FilmedSearch(box.models, box.matcher, search.query, skip_still=box.settings.skip_still_video)
    with ExitStack() as unless_started:
        clip = unless_started.enter_context(os.fdopen(os.dup(upload.fileno()), "rb"))
        upload.flush()
        try:
            with Video(_path(clip)) as video:
                _check_length(video.duration or 0)
        except UserError as error:
            raise UserError(_worded(str(error), clip)) from error
        searches().start(search, record, lambda _, pace: _search_clip(search, filmed, clip, pace))
        unless_started.pop_all()


def _search_clip(search: Search, filmed: FilmedSearch, clip: IO[bytes], pace: Callable[[float], None]) -> Ranking:
    def advance(share: float, seconds: float) -> None:
        _check_length(seconds)  # a file need not say its length, or say it truly
        pace(share)

    recording = Recording(_path(clip))
    with clip:
        for one in filmed.crew.one(recording, advance):
            if isinstance(one, Loss):
                search.remarks.append(_worded(one.text, clip))
            elif not isinstance(one, Skipped):
                filmed.add(recording, one)
    return filmed.ranking()


def _path(clip: IO[bytes]) -> Path:
    return Path(f"/proc/self/fd/{clip.fileno()}")


def _worded(text: str, clip: IO[bytes]) -> str:
    return (text := text.replace(str(_path(clip)), "the clip"))[0].upper() + text[1:]


def _check_length(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600 + 1:
        raise UserError(_TOO_LONG)
