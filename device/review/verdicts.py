"""What a user can do with a hit. Pages and the API both call these."""

import time

from sqlite_utils import Database

from device.alerts.events import review_message
from device.recognition.faces.crop import Crop
from device.store import audit, erasure, exclusions, hit_search, hits, outbox, passes, reviews, text
from device.store.database import new_id, writing
from device.store.exclusions import Exclusion
from device.store.following import follows
from device.store.hit_search import StoredHit
from device.store.hits import HitRecord
from device.store.pictures import crop_columns, crop_from
from device.store.reviews import CONFIRMED, REJECTED, Review
from device.store.users import User
from models.errors import UserError


class Overruling(UserError):
    def __init__(self, unseen: list[Review]) -> None:
        super().__init__(
            "This hit has been judged otherwise meanwhile. Read its reviews, then give your verdict again."
        )
        self.unseen = unseen


def review(
    db: Database,
    hit_id: str,
    user: User,
    verdict: str,
    note: str = "",
    exclude_days: float | None = None,
    *,
    seen: int | None = None,
    two_person: bool,
    publish: bool,
) -> StoredHit:
    """With `exclude_days`, a rejection also keeps this face from matching this person for that long.

    `seen` is how many of the hit's reviews the user has been shown. It raises Overruling if a later one disagrees.
    `publish` is whether the box has a broker.
    """
    if verdict not in reviews.VERDICTS:
        raise UserError("The verdict must be confirmed or rejected.")
    if exclude_days is not None and verdict != REJECTED:
        raise UserError("Only a rejection can add an exclusion. Reject the hit, or leave the exclusion out.")
    note = text.paragraph(note, "note")
    with writing(db):
        hit = _require(db, hit_id)
        if seen is not None and reviews.contradict(unseen := reviews.of(db, hit.id)[seen:], verdict):
            raise Overruling(unseen)
        exclusion_id = None if exclude_days is None else _exclude(db, hit, user.id, exclude_days)
        made = Review(new_id(), hit.id, user.id, user.name, verdict, note, time.time(), exclusion_id)
        audit.record(db, user.id, "confirm hit" if verdict == CONFIRMED else "reject hit", hit.id)
        if reviews.add(db, made, two_person):
            if verdict == CONFIRMED and not follows(db):  # a leader does so when it hears
                withdraw_exclusions(db, hit, user.id)
            if hit.alerts:
                outbox.add(db, review_message(hit.id, verdict, user.name, made.time), broker=publish)
        return _require(db, hit_id)


def hold(db: Database, hit_id: str, held: bool, actor: str) -> None:
    with writing(db):
        hits.set_held(db, _require(db, hit_id).id, held)
        audit.record(db, actor, "hold hit" if held else "release hit", hit_id)


def erase(db: Database, hit_id: str, actor: str, *, with_exclusion: bool = False) -> Exclusion | None:
    """With its pictures, reviews and queued messages. Returns the exclusion that was made from its face, if any.

    That holds a look-alike's face, and also spares them the next false hit. So whether it goes is the user's choice.
    """
    with writing(db):
        if (hit := _require(db, hit_id)).held:
            raise UserError("This hit is on hold. Release it first.")
        made = exclusions_from(db, hit)
        if with_exclusion:
            withdraw_exclusions(db, hit, actor)
        hits.erase(db, hit_id)
        hits.add_tombstone(db, hit_id)
        audit.record(db, actor, "erase hit", hit_id)
        erasure.note_hit_deletion(db)
    erasure.finish(db, erasure.WAIT_SECONDS)
    return next(iter(made), None)


def _require(db: Database, hit_id: str) -> StoredHit:
    if not (hit := hit_search.get(db, hit_id)):
        raise UserError("There is no such hit. It may have just been erased.")
    return hit


def _exclude(db: Database, hit: StoredHit, actor: str, days: float) -> str:
    """The pass's best face, the views that raised the hit, which may be far poorer, and then its next best."""
    if not (pooled := passes.pooled(db, hit.id)):
        raise UserError("This box holds no face of that pass to exclude. Reject the hit without an exclusion.")
    withdraw_exclusions(db, hit, actor)
    best, *rest = pooled
    raised = [view.crop for view in passes.views(db, hit.id)] or _deciding_face(db, hit.id, best)
    return exclusions.add(db, hit.person_id, best, actor, days, more=[*raised, *rest])


def _deciding_face(db: Database, hit_id: str, like: Crop) -> list[Crop]:
    """The one view that a hit of release 0.1.0 has. It is aligned as its pass's faces are."""
    picture = hit_search.picture(db, hit_id, "face")
    return [crop_from(crop_columns(like) | {"picture": picture})] if picture else []


def exclusions_from(db: Database, hit: HitRecord) -> list[Exclusion]:
    """Those that its rejections added, and that still stand. Each withdraws the one before."""
    made_here = {one.exclusion_id for one in reviews.of(db, hit.id)}
    return [one for one in exclusions.of(db, hit.person_id) if one.id in made_here]


def withdraw_exclusions(db: Database, hit: HitRecord, actor: str) -> None:
    """An exclusion from a rejection that no longer stands would hide the very person who is listed."""
    for exclusion in exclusions_from(db, hit):
        exclusions.remove(db, exclusion.id, actor)
