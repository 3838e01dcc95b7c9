"""What came of enrolling some photos."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from device.recognition.faces.crop import Crop
from models.errors import UserError


@dataclass(frozen=True)
class Refusal:
    photo: str
    """The file's name, or the row that named it."""
    cause: str
    choices: tuple[Crop, ...] = ()
    """With several faces, of which one has to be chosen: each of them, from left to right."""
    likely: int = 0
    """Of those."""
    name: str = ""
    """Whom an import's file or row names."""

    @classmethod
    def of(cls, photo: str, error: UserError, name: str = "") -> "Refusal":
        """The error's sentences become the clauses of a cause."""
        cause = re.sub(r"(^|\. )([A-Z])(?=[a-z ])", lambda start: (start[1] and "; ") + start[2].lower(), str(error))
        return cls(photo, cause.removesuffix("."), name=name)

    def __str__(self) -> str:
        return f"{self.photo}: {self.cause}"


@dataclass(frozen=True)
class Caveat:
    """A warning about a photo that was enrolled all the same."""

    photo: str
    kind: Literal["resembles", "unlike", "namesake", "expired", "details", "poor", "crowded", "several", "kept"]
    text: str
    other_id: str | None = None
    """The other person that it is about."""
    faces: int = 0
    face: int | None = None
    """Of a photo with several: how many, and which was taken, from 0 at the left."""

    def __str__(self) -> str:
        return f"{self.photo}: {self.text}"


@dataclass
class EnrolmentReport:
    people: list[str] = field(default_factory=list)
    """The ids of those whom the photos belong to, new or not. A dry run leaves out the new."""
    new_people: int = 0
    new_photos: int = 0
    known_photos: int = 0
    """Already enrolled, and so left alone."""
    updated_people: int = 0
    refusals: list[Refusal] = field(default_factory=list)
    warnings: list[Caveat] = field(default_factory=list)

    @property
    def person_id(self) -> str | None:
        return self.people[0] if self.people else None

    def as_json(self) -> dict[str, Any]:
        refusals = [{"photo": one.photo, "cause": one.cause, "faces": len(one.choices)} for one in self.refusals]
        return vars(self) | {"refusals": refusals, "warnings": [vars(one) for one in self.warnings]}

    def __str__(self) -> str:
        return (
            f"New people: {self.new_people:,}. New photos: {self.new_photos:,}. "
            f"Already enrolled: {self.known_photos:,}. Updated: {self.updated_people:,}. "
            f"Refused: {len(self.refusals):,}. Warnings: {len(self.warnings):,}."
        )
