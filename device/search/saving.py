"""A search's result as a folder: each face as a picture, and a page that needs nothing else."""

import os
from collections.abc import Callable, Sequence
from datetime import datetime
from importlib import resources
from pathlib import Path

import jinja2

from device.search.query import Query
from device.search.ranking import COMPANION_SECONDS, Passer, Ranking, offset
from models.errors import UserError

PAGE = "index.html"


def check_folder(folder: Path) -> None:
    """Say now what would otherwise fail after the whole search."""
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists, and is left as it is. Give --save a new or an empty folder.")
    nearest = next(one for one in (folder.absolute(), *folder.absolute().parents) if one.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise UserError(f"Cannot make {folder}: {nearest} is no folder that this user can write in. Choose another.")


def filmed_face(passer: Passer) -> bytes | None:
    return passer.faces[0]["picture"] if passer.faces else None


def save(
    folder: Path,
    query: Query,
    ranking: Ranking,
    face: Callable[[Passer], bytes | None],
    filmed: bool,
    remarks: Sequence[str] = (),
) -> None:
    """A candidate's picture is named by its rank. Those who only came with one are numbered on from there."""
    passers = ranking.passers
    pictures = {pass_id: f"{number:03}.jpg" for number, pass_id in enumerate(passers, 1)}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "query.jpg").write_bytes(query.picture)
    for pass_id, passer in passers.items():
        if picture := face(passer):
            (folder / pictures[pass_id]).write_bytes(picture)
    jinja = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = jinja.from_string((resources.files(__package__) / "saved.html").read_text("utf-8")).render(
        ranking=ranking,
        pictures=pictures,
        remarks=[*filter(None, [query.warning]), *remarks],
        when=offset if filmed else _local,
        companion_seconds=COMPANION_SECONDS,
    )
    (folder / PAGE).write_text(page, "utf-8", errors="replace")


def _local(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds).astimezone():%Y-%m-%d %H:%M:%S}"
