from __future__ import annotations

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from device.capture.orientation import UNCORRECTED, Correction
from device.store import COMMAND_LINE
from doorsight.commands.people.common import face_option
from doorsight.context import Context, with_context
from doorsight.correcting import pixel_aspect_option, rotation_option
from doorsight.output import json_option, listing, printable, progress_bar
from doorsight.recordings import Readings
from models.errors import UserError

if TYPE_CHECKING:
    from device.search.query import Query
    from device.search.ranking import Passer, Ranking

_IN_RECORDINGS = ("file", "video_track", "clock", "started", "ended", "score", "match")
_HELD = ("time", "camera", "score", "match", "name", "pass")


@click.command()
@click.argument("photo", type=click.Path(path_type=Path))
@click.argument("videos", metavar="[VIDEO|FOLDER]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--reason", help="Why you search the held passes, such as a case number. It goes into the audit trail.")
@click.option("--save", metavar="FOLDER", type=click.Path(path_type=Path), help="Write the faces and a page here.")
@face_option
@rotation_option
@pixel_aspect_option
@json_option
@with_context
def search(
    context: Context,
    photo: Path,
    videos: tuple[Path, ...],
    reason: str | None,
    save: Path | None,
    face: int | None,
    rotation: str | None,
    pixel_aspect: str | None,
    as_json: bool,
) -> None:
    """Find a photo's face in recordings or, with none, among the passes that the box still holds.

    It lists the matches and the 50 nearest others, the best first. Recordings are read on all cores, and nothing of
    them is stored. It exits with 1 if part of a video is missing or cannot be read.
    """
    from device.search import saving
    from device.store import passes

    correction, readings = UNCORRECTED.edited(rotation, pixel_aspect), Readings(videos)
    if save:
        saving.check_folder(save)
    if videos:
        query = _query(context, photo, face)
        ranking = _in_recordings(context, query, readings, correction)
    else:
        reason = _reason(reason)
        query = _query(context, photo, face)
        ranking = _held(context, query, reason, bool(save))
    rows = [
        _described(one.passer, bool(videos))
        | {"score": round(one.score, 4), "match": one.match}
        | {"threshold": ranking.threshold and round(ranking.threshold, 4)}
        | {"companions": [_described(other, bool(videos)) for other in one.companions]}
        for one in ranking.candidates
    ]
    if save:  # first, since a reader of the listing may stop early
        picture = saving.filmed_face if videos else lambda passer: passes.best_face(context.db, passer.id)
        saving.save(save, query, ranking, picture, bool(videos), readings.remarks)
    columns = [column for column in (_IN_RECORDINGS if videos else _HELD) if all(column in row for row in rows)]
    shown = rows if as_json else [row | {"match": "yes" if row["match"] else "no"} for row in rows]
    listing(shown, columns, as_json, "No faces seen." if videos else "The box holds no pass with a face.")
    click.echo(printable(f"{ranking}{f' Open {save / saving.PAGE} to see the faces.' if save else ''}"), err=True)
    readings.tell()
    readings.exit_if_incomplete()


def _reason(given: str | None) -> str:
    from device.search.auditing import checked_reason

    if given is None and not sys.stdin.isatty():
        raise click.UsageError(
            'Searching the passes that the box holds is audited. Say why, as in --reason "Case 1042", '
            "or name recordings to search instead."
        )
    return checked_reason(click.prompt("Reason, for the audit trail", err=True) if given is None else given)


def _query(context: Context, photo: Path, face: int | None) -> Query:
    from device.search.query import of_photo
    from device.watchlist.choice import SeveralFaces, choose
    from device.watchlist.photo_files import Unusable, read_photo

    image, models = read_photo(photo), context.models
    try:
        try:
            chosen = choose(models.detector, image, face and face - 1)
        except SeveralFaces as several:
            chosen = choose(models.detector, image, several.likely)
    except Unusable as error:
        raise UserError(f"{photo}: {error}.") from error
    if chosen.among > 1 and not face:
        taken = f"Searching for face {chosen.number + 1} from the left. --face N takes another."
        click.echo(printable(f"{photo} shows {chosen.among} faces. {taken}"), err=True)
    if (query := of_photo(models.embedder, chosen.crop)).warning:
        click.echo(query.warning, err=True)
    return query


def _in_recordings(context: Context, query: Query, readings: Readings, correction: Correction) -> Ranking:
    from device.recognition.matching.matcher import Matcher
    from device.search.filmed import FilmedSearch
    from device.search.workers import size_of, threads_each
    from device.store.profiles import load_profile

    embedder = context.models.embedder
    matcher = Matcher(embedder.model, context.settings.false_alerts_per_1000, load_profile(context.folder, embedder))
    skip_still, threads = context.settings.skip_still_video, threads_each(readings.recordings)
    filmed = FilmedSearch(context.models, matcher, query, correction, skip_still, threads)
    # The largest first, so that no core is left with one at the end.
    for found in readings.read(filmed.crew, sorted(readings.recordings, key=size_of, reverse=True), "Searching"):
        filmed.add(*found)
    return filmed.ranking()


def _held(context: Context, query: Query, reason: str, saved: bool) -> Ranking:
    from device.search.auditing import record_search
    from device.search.held import search_held
    from device.search.ranking import Scorer

    db = context.db
    record_search(db, COMMAND_LINE, "search and export passes" if saved else "search passes", reason, query)
    scorer = Scorer(context.watchlist_matcher(db), query)
    with progress_bar("Preparing older passes", "passes") as progress:
        return search_held(db, context.models.embedder, scorer, progress=progress).ranking(db)


def _described(passer: Passer, filmed: bool) -> dict[str, Any]:
    times = {"started": round(passer.started, 3), "ended": round(passer.ended, 3)}
    if filmed:
        return {"file": passer.place} | times | dict(passer.whereabouts)
    time = datetime.fromtimestamp(passer.started).astimezone().isoformat(timespec="seconds")
    return {"file": None, "pass": passer.id, "camera": passer.place, "time": time, "name": passer.name} | times
