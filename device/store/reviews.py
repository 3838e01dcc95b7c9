"""Users' verdicts on hits."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import takewhile

from sqlite_utils import Database

CONFIRMED, REJECTED = VERDICTS = ("confirmed", "rejected")


@dataclass(frozen=True)
class Review:
    id: str
    hit_id: str
    user_id: str
    user: str
    verdict: str
    note: str
    time: float
    exclusion_id: str | None = None


def of(db: Database, hit_id: str) -> list[Review]:
    """In the order in which they were made."""
    return [Review(**row) for row in db.query("SELECT * FROM reviews WHERE hit_id = ? ORDER BY rowid", [hit_id])]


def confirmers(reviews: list[Review]) -> set[str]:
    """The ids of the users who have confirmed since the last rejection."""
    return {one.user_id for one in takewhile(lambda one: one.verdict == CONFIRMED, reversed(reviews))}


def contradict(unseen: Iterable[Review], verdict: str) -> bool:
    """Whether a verdict would overrule reviews that its user had not seen. To agree with them needs no second look."""
    return any(one.verdict != verdict for one in unseen)


def reopen(db: Database, hit_id: str) -> None:
    db.execute("UPDATE hits SET verdict = NULL WHERE id = ?", [hit_id])


def add(db: Database, review: Review, two_person: bool) -> bool:
    """Store a review, inside the caller's transaction. Returns whether it changed the hit's verdict."""
    db.table("reviews").insert(asdict(review), ignore=True)
    db.execute("UPDATE hits SET acknowledged = 1 WHERE id = ?", [review.hit_id])
    if review.verdict == CONFIRMED and two_person and len(confirmers(of(db, review.hit_id))) < 2:
        return False
    statement = "UPDATE hits SET verdict = :verdict WHERE id = :id AND verdict IS NOT :verdict"
    return db.execute(statement, {"verdict": review.verdict, "id": review.hit_id}).rowcount > 0
