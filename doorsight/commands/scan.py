from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from device.capture.orientation import UNCORRECTED
from doorsight import store
from doorsight.context import Context, with_context
from doorsight.correcting import pixel_aspect_option, rotation_option
from doorsight.output import json_option, listing
from doorsight.recordings import Readings

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from device.search.recordings import FilmedPass, Recording

_COLUMNS = ("video_track", "clock", "started", "ended", "name", "score", "threshold", "alert_frame", "unjudged")


@click.command()
@click.argument("videos", metavar="VIDEO|FOLDER...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--annotate", type=click.Path(path_type=Path, dir_okay=False), help="Write a copy with boxes and names.")
@rotation_option
@pixel_aspect_option
@json_option
@with_context
def scan(
    context: Context,
    videos: tuple[Path, ...],
    annotate: Path | None,
    rotation: str | None,
    pixel_aspect: str | None,
    as_json: bool,
) -> None:
    """Find the watchlist's people in video files, and list every pass.

    It decides as the daemon would have, gives the same result each time, and stores and publishes nothing.
    Several files, or those in a folder, are each scanned by themselves, on all cores, and their lines gain `file`.
    It exits with 1 if part of a video is missing or cannot be read.
    """
    from device.capture.video import count_video_tracks
    from device.search.recordings import Reader
    from device.search.workers import Crew, in_order

    correction, readings = UNCORRECTED.edited(rotation, pixel_aspect), Readings(videos)
    tracks = count_video_tracks(videos[0]) if readings.single else 0
    if annotate:
        from device.review.annotation import check_target, write_annotated

        if not readings.single:
            raise click.UsageError("--annotate makes a copy of one video. Name one file.")
        check_target(annotate, videos[0])
    matcher, skip_still = context.watchlist_matcher(context.db), context.settings.skip_still_video
    crew = Crew(Reader(context.models, matcher, correction, keep_rects=True, skip_still=skip_still), _row)
    marks: dict[int, list[Any]] = defaultdict(list)

    def name(person_id: str | None) -> str | None:
        return person.name if person_id and (person := store.people.get(context.db, person_id)) else None

    def rows() -> Iterator[dict[str, Any]]:
        files = readings.recordings
        for recording, (with_ids, rects) in in_order(files, readings.read(crew, files, "Scanning")):
            row = with_ids | {key: name(with_ids[key]) for key in ("name", "nearest")}
            if annotate:
                marks[with_ids.get("video_track", 1) - 1].append((row["name"], rects))
            yield row if readings.single else {"file": str(recording.path)} | row

    found: Iterable[dict[str, Any]] = rows() if as_json else list(rows())
    columns = [] if as_json else [column for column in ("file", *_COLUMNS) if all(column in row for row in found)]
    listing(found, columns, as_json, "No faces seen.")
    readings.tell()
    unread = {loss.unread_track for losses in readings.losses.values() for loss in losses}
    if annotate and (read := {number: marks[number] for number in range(tracks) if number not in unread}):
        write_annotated(videos[0], annotate, read, correction)
    readings.exit_if_incomplete()


def _row(_: Recording, filmed: FilmedPass) -> tuple[dict[str, Any], Any]:
    """With ids in place of names, since a worker has no database. Its rectangles come unrounded too."""
    record, match = filmed.record, filmed.record.match
    row = {
        "name": record.person,
        "nearest": match and match.person,
        "score": match and round(match.score, 4),
        "threshold": match and round(match.threshold, 4),
        "near_tie": bool(match and match.runner_up and record.person),
        "unjudged": record.unjudged,
        "alert_frame": record.alert_frame,
        "started": round(record.started, 3),
        "ended": round(record.ended, 3),
        "embeddings": record.embeddings,
        "boxes": [[frame, *(round(value, 1) for value in rect.tolist())] for frame, rect in record.rects],
    }
    return row | filmed.whereabouts, record.rects
