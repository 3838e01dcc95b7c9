"""Copies to take away: the whole watchlist, which imports again, and all that is held on one person."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from datetime import datetime, timezone
from pathlib import Path
from typing import IO, Any

from sqlite_utils import Database

from device.store import audit, exclusions, lists, people
from device.store.database import reading, writing
from device.watchlist.export_index import FORMAT
from device.watchlist.tree import INDEX
from models.errors import UserError
from models.files import drafting

File = tuple[str, bytes]
Target = Path | IO[bytes]
"""A new zip or folder, by its name; or an open file, which gets a zip."""

_TIMES = {"time", "last_seen", "started", "ended"}


def export_watchlist(db: Database, target: Target, actor: str) -> None:
    """Lists, people, photos and exclusions. No features and no hits."""
    _export(db, _watchlist(db), target, actor, "export watchlist", "")


def export_person(db: Database, person_id: str, target: Target, actor: str) -> None:
    """Their entry, photos, features, passes, hits and reviews. Other people are left out."""
    _export(db, _dossier(db, people.require(db, person_id)), target, actor, "export person", person_id)


def _export(db: Database, files: Iterable[File], target: Target, actor: str, action: str, subject: str) -> None:
    with reading(db):
        if isinstance(target, Path):
            _save(files, target)
        else:
            write_zip(files, target)
    with writing(db):
        audit.record(db, actor, action, subject)


def _watchlist(db: Database) -> Iterator[File]:
    entries = []
    for person in people.everyone(db):
        files: dict[str, bytes] = {}
        entries.append(_entry(person) | _faces(db, person.id, files))
        yield from files.items()
    groups = [{key: asdict(one)[key] for key in ("id", "name", "alerts")} for one in lists.everyone(db)]
    yield INDEX, json.dumps({"format": FORMAT, "lists": groups, "people": entries}, ensure_ascii=False).encode()


def _faces(db: Database, person_id: str, files: dict[str, bytes]) -> dict[str, Any]:
    """Someone's photos and exclusions, as the index describes them. Their pictures are added to `files`."""

    def rows(table: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for row in db.query(f"SELECT * FROM {table} WHERE person_id = ? ORDER BY rowid", [person_id]):
            yield f"{table}/{person_id}/{row['id']}", row

    def face(name: str, row: Mapping[str, Any]) -> dict[str, Any]:
        files[file := f"{name}.jpg"] = row["picture"]
        return {"file": file, "landmarks": json.loads(row["landmarks"]), "confidence": row["confidence"]}

    def exclusion(name: str, row: Mapping[str, Any]) -> dict[str, Any]:
        more = [face(f"{name}-{number}", view) for number, view in enumerate(exclusions.views_in(row)[1:], 1)]
        return face(name, row) | {"expires": row["expires"], "views": more}

    return {
        "photos": [face(name, row) | {"digest": row["digest"]} for name, row in rows("photos")],
        "exclusions": [exclusion(name, row) for name, row in rows("exclusions")],
    }


def _dossier(db: Database, person: people.Person) -> Iterator[File]:
    def rows(query: str) -> list[dict[str, Any]]:
        return [_readable(row) for row in db.query(query, {"id": person.id})]

    their_passes = "SELECT id FROM passes WHERE person_id = :id UNION SELECT id FROM hits WHERE person_id = :id"
    pictures = [
        "SELECT 'photos/' || id, picture FROM photos WHERE person_id = :id",
        "SELECT 'hits/' || id || '-face', face FROM hits JOIN hit_pictures ON hit_id = id WHERE person_id = :id",
        "SELECT 'hits/' || id || '-scene', scene FROM hits JOIN hit_pictures ON hit_id = id WHERE person_id = :id",
        f"""SELECT printf('passes/%s/%d-%d-%s', pass_id, yaw_bin, quality_bin, kind), picture
            FROM pass_faces WHERE pass_id IN ({their_passes})""",
    ]
    for query in pictures:
        yield from ((f"{name}.jpg", picture) for name, picture in db.execute(query, {"id": person.id}))
    query = "SELECT fingerprint, substr(vectors, 1, length(vectors) / count) FROM features WHERE person_id = ?"
    yield from ((f"features/{model}.float32", vector) for model, vector in db.execute(query, [person.id]))
    query = f"SELECT pass_id, fingerprint, feature FROM pass_features WHERE pass_id IN ({their_passes})"
    yield from ((f"passes/{id}/{model}.float32", one) for id, model, one in db.execute(query, {"id": person.id}))
    held = {
        "person": _entry(person) | {"created": _utc(person.created)},
        "photos": rows("SELECT id, added AS time FROM photos WHERE person_id = :id ORDER BY added"),
        "exclusions": rows("SELECT id, expires AS ended FROM exclusions WHERE person_id = :id"),
        "hits": rows("""SELECT id, camera, list, time, last_seen, score, threshold, near_tie, verdict, held
            FROM hits WHERE person_id = :id ORDER BY time"""),
        "reviews": rows("""SELECT hit_id, user, reviews.verdict, note, reviews.time
            FROM hits JOIN reviews ON hit_id = hits.id WHERE person_id = :id ORDER BY reviews.time"""),
        "passes": rows(
            f"SELECT id, camera, started, ended, score FROM passes WHERE id IN ({their_passes}) ORDER BY ended"
        ),
        "runner_up_in": rows("SELECT id, camera, time, runner_up_score AS score FROM hits WHERE runner_up_id = :id"),
        "nearest_to": rows("SELECT id, camera, ended, score FROM passes WHERE nearest_id = :id AND person_id IS NULL"),
        "imports": rows("""SELECT started AS time, kind, text FROM import_lines JOIN imports ON imports.id = import_id
            WHERE person_id = :id AND kind IN ('new', 'changed', 'kept') ORDER BY started"""),
        "audit": rows("SELECT time, actor, action FROM audit WHERE subject = :id ORDER BY number"),
    }
    yield "person.json", json.dumps(held, ensure_ascii=False, indent=2).encode()


def _entry(person: people.Person) -> dict[str, Any]:
    fields = person.as_json()
    return {key: fields[key] for key in ("id", "name", "list", "external_id", "reason", "notes", "expires", "created")}


def _readable(row: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _utc(value) if key in _TIMES else value for key, value in row.items()}


def _utc(time: float) -> str:
    return datetime.fromtimestamp(time, timezone.utc).isoformat(timespec="seconds")


def _save(files: Iterable[File], path: Path) -> None:
    """It appears whole or not at all, and replaces nothing."""
    if path.suffix.lower() in (".csv", ".json", ".xlsx"):
        raise UserError(f"An export holds pictures too, so it cannot be {path.name}. Name a .zip file or a folder.")
    zipped = path.suffix.lower() == ".zip"
    if path.exists() and (zipped or not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} already exists. Remove it, or give another name.")
    if not path.parent.is_dir():
        raise UserError(f"There is no folder {path.parent}. Make it first.")
    with drafting(path, is_folder=not zipped) as draft:
        if zipped:
            write_zip(files, draft)
        else:
            for name, data in files:
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(data)


def write_zip(files: Iterable[File], target: Target) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for name, data in files:
            archive.writestr(name, data, zipfile.ZIP_STORED if name.endswith(".jpg") else zipfile.ZIP_DEFLATED)
