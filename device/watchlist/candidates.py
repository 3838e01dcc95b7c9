"""Someone to enrol, as a form, a folder, a CSV row or an export describes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from device.store.people import NO_DETAILS, Details
from device.store.pictures import StoredCrop


@dataclass(frozen=True)
class PhotoSource:
    """A picture that has not been read yet."""

    label: str
    load: Callable[[], bytes | StoredCrop]
    """A photo file's bytes, or a face that is already cut out. Raises Unusable."""
    face: int | None = None
    """Which of several faces to take, from 0 at the left."""
    digest: str | None = None
    """Known for a photo from an export, and for one that an import has looked up."""
    ask: bool = False
    """Someone is at hand to choose among several faces, so none is taken for them."""


@dataclass(frozen=True)
class Exported:
    """What only an exported watchlist knows about a person."""

    id: str
    created: float
    exclusions: Sequence[tuple[Sequence[PhotoSource], float]]
    """The views of each, and the time at which it expires."""


@dataclass(frozen=True)
class Candidate:
    label: str
    name: str
    offers: Sequence[PhotoSource]
    """Said to be all of one person."""
    details: Details = NO_DETAILS
    exported: Exported | None = None
    endless: bool = False
    """Their entry is said never to expire, where a blank says nothing."""
    name_cell: str = ""
    """If it is only a part of their name. Release 0.1.0 enrolled them under it."""
