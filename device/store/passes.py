"""Passes, each with its bounded template."""

from sqlite_utils import Database

from device.outcomes import Pass
from device.store.database import writing
from device.store.pictures import crop_columns


def save(db: Database, record: Pass, camera: str, utc_offset: float) -> None:
    """Write a pass, or bring it up to date. `utc_offset` turns the pipeline's times into UTC."""
    match = record.match
    row = {
        "id": record.id,
        "camera_id": record.camera,
        "camera": camera,
        "started": record.started + utc_offset,
        "ended": record.ended + utc_offset,
        "person_id": record.person,
        "nearest_id": match and match.person,
        "score": match and match.score,
        "threshold": match and match.threshold,
        "embeddings": record.embeddings,
        "width": record.width,
        "yaw": record.yaw,
    }
    faces = [
        {"pass_id": record.id, "yaw_bin": face.bin.yaw, "quality_bin": face.bin.quality, "kind": face.kind}
        | crop_columns(face.crop)
        for face in record.template.representatives()
    ]
    with writing(db):
        db.table("passes").upsert(row, pk="id")
        db.execute("DELETE FROM pass_faces WHERE pass_id = ?", [record.id])
        db.table("pass_faces").insert_all(faces)


def count(db: Database, camera_id: str, time: float) -> None:
    """Add one to the hour's passes."""
    statement = "INSERT INTO activity VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET passes = passes + 1"
    db.execute(statement, [int(time // 3600), camera_id])


def exists(db: Database, pass_id: str) -> bool:
    return db.execute("SELECT 1 FROM passes WHERE id = ?", [pass_id]).fetchone() is not None
