"""Hits as files that leave the box. Each export is audited."""

import json
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import IO, Any

from sqlite_utils import Database

from device.base.spreadsheets import csv_lines
from device.review.hit_json import HitJson, ReviewJson
from device.store import audit, hit_search, passes, photos, reviews
from device.store.hit_search import HitFilter, StoredHit
from device.store.reviews import Review
from device.watchlist.exporting import write_zip

COLUMNS = (
    *("id", "time", "name", "person_id", "list", "camera", "score", "threshold", "near_tie", "verdict", "held"),
    *("external_id", "reviewer", "note", "local_time"),
)


def write_hit(db: Database, hit: StoredHit, target: IO[bytes], actor: str) -> None:
    """A zip of the record, its reviews, its pictures and the enrolled photos that it was compared with.

    It leaves the box, so it does not say who the runner-up is.
    """
    audit.record(db, actor, "export hit", hit.id)
    record = HitJson.exported(hit) | {"reviews": [ReviewJson.exported(one) for one in reviews.of(db, hit.id)]}
    del record["runner_up_id"], record["runner_up_name"]
    pictures = {f"{kind}.jpg": hit_search.picture(db, hit.id, kind) for kind in ("face", "scene")}
    pictures |= {f"enrolled/{one.id}.jpg": photos.picture(db, one.id) for one in photos.of(db, hit.person_id)}
    for face in passes.faces(db, hit.id):
        pictures[f"pass/yaw{face.yaw_bin}-quality{face.quality_bin}-{face.kind}.jpg"] = face.picture
    files = {"hit.json": json.dumps(record, indent=2, ensure_ascii=False).encode()} | pictures
    write_zip(((name, data) for name, data in files.items() if data), target)


def csv_pieces(db: Database, wanted: HitFilter, actor: str) -> Iterator[str]:
    audit.record(db, actor, "export hits")
    yield from csv_lines(COLUMNS, (_row(db, hit) for batch in hit_search.batches(db, wanted) for hit in batch))


def _row(db: Database, hit: StoredHit) -> dict[str, Any]:
    standing = _behind(hit.verdict, reviews.of(db, hit.id)) if hit.verdict else []
    return HitJson.exported(hit) | {
        "reviewer": "; ".join(dict.fromkeys(one.user for one in standing)),
        "note": "\n".join(one.note for one in standing if one.note),
        "local_time": f"{datetime.fromtimestamp(hit.time).astimezone():%Y-%m-%d %H:%M:%S}",
    }


def _behind(verdict: str, given: list[Review]) -> list[Review]:
    """The latest reviews in a row that gave this verdict. A lone confirmation may follow, where it takes two."""
    runs = {said: list(run) for said, run in groupby(given, lambda one: one.verdict)}
    return runs.get(verdict, [])
