"""The file that describes an exported watchlist, and reading it back."""

import json
from collections.abc import Iterator
from datetime import date
from functools import partial
from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from device.store.people import Details
from device.store.pictures import StoredCrop, crop_from
from device.watchlist.candidates import Candidate, Exported, PhotoSource
from device.watchlist.photo_files import Unusable, decode_photo
from device.watchlist.tree import INDEX, Tree, place_of
from models.errors import UserError

FORMAT = 1
MAX_SIDE = 2048

_Pixel = Annotated[float, Field(ge=-MAX_SIDE, le=2 * MAX_SIDE)]
_Time = Annotated[float, Field(ge=0, le=2**33)]


class _Face(BaseModel):
    file: str
    landmarks: list[tuple[_Pixel, _Pixel]] = Field(min_length=5, max_length=5)
    confidence: FiniteFloat = Field(ge=0, le=1)


class _Photo(_Face):
    digest: str = Field(max_length=128)


class _Exclusion(_Face):
    expires: _Time
    views: tuple[_Face, ...] = ()
    """Those after the first. Release 0.1.0 passes over them."""


class _Person(BaseModel):
    id: str = Field(pattern="^[0-9a-f]{32}$")
    name: str
    list: str
    external_id: str | None
    reason: str
    notes: str
    expires: date | None
    created: _Time
    photos: tuple[_Photo, ...]
    exclusions: tuple[_Exclusion, ...]


class ExportedList(BaseModel):
    id: str
    name: str
    alerts: bool


class ExportIndex(BaseModel):
    format: Literal[1]
    lists: list[ExportedList]
    people: list[_Person]


def read_index(data: bytes) -> ExportIndex:
    try:
        return ExportIndex.model_validate_json(data)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its JSON"
        raise UserError(f"{INDEX} is damaged at {where}, or is from a newer Doorsight. Export it again.") from None


def from_index(index: ExportIndex, tree: Tree) -> Iterator[Candidate]:
    for one in index.people:
        offers = [
            PhotoSource(f"{one.name}, photo {number}", partial(_crop, tree, photo), digest=photo.digest)
            for number, photo in enumerate(one.photos, 1)
        ]
        label = f"A look-alike of {one.name}"
        exclusions = [
            ([PhotoSource(label, partial(_crop, tree, view)) for view in (face, *face.views)], face.expires)
            for face in one.exclusions
        ]
        details = Details(one.list, one.external_id, one.reason, one.notes, one.expires)
        yield Candidate(one.name, one.name, offers, details, Exported(one.id, one.created, exclusions))


def _crop(tree: Tree, face: _Face) -> StoredCrop:
    if not (read := tree.get(place_of(face.file))):
        raise Unusable("the export lacks this file")
    # Decoded with limits first, since crop_from trusts its input.
    if max(decode_photo(picture := read()).shape) > MAX_SIDE or not picture.startswith(b"\xff\xd8"):
        raise Unusable("it is not the picture that was exported")
    return crop_from({"picture": picture, "landmarks": json.dumps(face.landmarks), "confidence": face.confidence})
