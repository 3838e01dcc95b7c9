"""A follower's hits go to the leader, and what is decided there comes back. The leader has the last word."""

import logging
import sqlite3
import time
from collections.abc import Iterable
from dataclasses import asdict
from itertools import starmap

from pydantic import TypeAdapter
from sqlite_utils import Database

from device.alerts.events import EXPIRES_SECONDS, review_message
from device.fleet import clocks, rows, rules
from device.fleet.messages import HitUpdate, Row
from device.review import verdicts
from device.store import counts, erasure, hits, outbox, people, reviews
from device.store.database import has, meta, set_meta, writing
from device.store.hits import HitRecord
from device.store.reviews import Review
from models.errors import UserError

log = logging.getLogger(__name__)

TO_LEADER = ""
_DECIDED = ("verdict", "held", "acknowledged")
_STATE = {"hits": "id", "reviews": "hit_id"}
_EVERYTHING = _STATE | {"passes": "id", "pass_faces": "pass_id", "hit_pictures": "hit_id"}
_HIT, _REVIEWS = TypeAdapter(HitRecord), TypeAdapter(list[Review])


def due(db: Database, box: str, limit: int) -> list[tuple[int, str, bool]]:
    """The number, the hit's id, and whether it is gone. The newest first, so that a live hit goes ahead of a backlog.

    A hit in the broker's backlog waits for its alert, so that no review on the leader can overtake that.
    """
    query = """
        SELECT number, hit_id, gone FROM unsent_hits AS unsent WHERE box = ? AND NOT EXISTS (
            SELECT 1 FROM outbox WHERE hit_id = unsent.hit_id AND +recipient = ? AND topic = 'hit' AND +time < ?
        ) ORDER BY number DESC LIMIT ?
    """
    return db.execute(query, [box, outbox.BROKER, time.time() - EXPIRES_SECONDS, limit]).fetchall()


def waiting(db: Database, box: str) -> list[HitUpdate]:
    def update(number: int, hit_id: str, gone: bool) -> HitUpdate:
        wanted = {} if gone else _EVERYTHING if box == TO_LEADER else _STATE
        tables = {table: rows.read(db, table, column, hit_id) for table, column in wanted.items()}
        age = clocks.age(db, hit_id) if tables.get("passes") else None
        return HitUpdate(number=number, id=hit_id, tables=tables, again=number <= again, age=age)

    again = meta(db, "fleet_resent") or 0
    return rules.pageful(starmap(update, due(db, box, rules.PAGE_RECORDS)), lambda one: one.tables)


def boxes_waiting(db: Database) -> dict[str, int]:
    """For each box with updates waiting, the latest's number."""
    return dict(db.execute("SELECT box, max(number) FROM unsent_hits GROUP BY box").fetchall())


def delivered(db: Database, box: str, numbers: Iterable[int]) -> None:
    db.conn.executemany("DELETE FROM unsent_hits WHERE box = ? AND number = ?", [(box, number) for number in numbers])


def send_all_again(db: Database) -> None:
    own = "SELECT id, '' FROM hits WHERE NOT instr(camera_id, ':') ORDER BY time"
    db.execute(f"INSERT OR IGNORE INTO unsent_hits (hit_id, box) {own}")
    set_meta(db, "fleet_resent", boxes_waiting(db).get(TO_LEADER, 0))


def send_again(db: Database, person_id: str) -> None:
    own = "SELECT id, '' FROM hits WHERE person_id = ? AND NOT instr(camera_id, ':') ORDER BY time"
    db.execute(f"INSERT OR IGNORE INTO unsent_hits (hit_id, box) {own}", [person_id])


def take_from_follower(db: Database, box: str, updates: list[HitUpdate], two_person: bool) -> None:
    for update in updates:
        if update.tables and has(db, "erased_hits", update.id) and not _row(db, update.id):
            _tell_gone(db, box, update.id)
        else:
            _take(db, box, update, two_person)


def _tell_gone(db: Database, box: str, hit_id: str) -> None:
    db.execute("INSERT OR REPLACE INTO unsent_hits (hit_id, box, gone) VALUES (?, ?, 1)", [hit_id, box])


def _take(db: Database, box: str, update: HitUpdate, two_person: bool) -> None:
    """One that can never be stored is logged, and does not hold up the rest."""
    try:
        if update.tables:
            with writing(db):
                _file(db, box, update, two_person)
        elif (held := _row(db, update.id)) and str(held["camera_id"]).startswith(f"{box}:"):
            verdicts.erase(db, update.id, box)
    except (LookupError, ValueError, OverflowError, UserError, sqlite3.IntegrityError) as error:
        why = error if isinstance(error, UserError) else type(error).__name__  # the others may quote a note
        log.warning("Left out a change to hit %.32s from %s: %s", update.id, box, why)


def _file(db: Database, box: str, update: HitUpdate, two_person: bool) -> None:
    theirs, held, unsent = update.tables["hits"][0], _row(db, update.id), _unsent(db, update.id)
    seconds = float(held["time"] or 0) - float(theirs["time"] or 0) if held else clocks.correction(update)
    hit = _HIT.validate_python(theirs := clocks.moved(theirs, seconds))
    camera = {"camera_id": f"{box}:{hit.camera_id}", "camera": f"{box}: {hit.camera}"}
    if any(one["camera_id"] != camera["camera_id"] for one in rows.read(db, "passes", "id", update.id)):
        raise UserError("it is another box's")
    if not people.get(db, hit.person_id):
        return
    if not held and (unsent or counts.has_gone(db, update.id)):  # retention has taken it here
        if not theirs["held"] or (unsent and update.again):
            _tell_gone(db, box, update.id)
            return
        db.execute("DELETE FROM unsent_hits WHERE hit_id = ?", [update.id])
        counts.take_back(db, update.id)
    track = clocks.moved(update.tables["passes"][0], seconds)
    named = {key: _listed(db, track[key]) or hit.person_id for key in ("person_id", "nearest_id")}
    rows.put(db, "passes", [track], id=update.id, **camera, **named)
    db.execute("DELETE FROM pass_faces WHERE pass_id = ?", [update.id])
    rows.put(db, "pass_faces", update.tables["pass_faces"], pass_id=update.id)
    made = [one for one in _REVIEWS.validate_python(update.tables["reviews"]) if one.hit_id == update.id]
    if held:
        _merge(db, update.id, held, theirs, unsent or update.again)
        _add_reviews(db, hit, made, theirs["verdict"], two_person)
        if len(reviews.of(db, update.id)) > len(made) or any(held[key] != theirs[key] for key in _DECIDED):
            db.execute("INSERT OR IGNORE INTO unsent_hits (hit_id, box) VALUES (?, ?)", [update.id, box])
        return
    runner_up = {} if _listed(db, hit.runner_up_id) else {"runner_up_id": None, "runner_up_score": None}
    rows.put(db, "hits", [theirs | asdict(hit) | runner_up], id=update.id, **camera)
    rows.put(db, "hit_pictures", update.tables["hit_pictures"], hit_id=update.id)
    db.table("reviews").insert_all(map(asdict, made), ignore=True)
    if update.age is None:
        clocks.age_from_now(db, update.id)


def _add_reviews(db: Database, hit: HitRecord, made: list[Review], their_verdict: object, two_person: bool) -> None:
    """`made` are in the order in which the follower came to have them."""
    known = {one.id: one for one in reviews.of(db, hit.id)}
    if not (deciding := [one for one in made if one.id not in known and reviews.add(db, one, two_person)]):
        return
    last = deciding[-1]
    seen = {one.id for one in made[: made.index(last)]}
    crossed = reviews.contradict((one for id, one in known.items() if id not in seen), last.verdict)
    if crossed or last.verdict == reviews.CONFIRMED:
        verdicts.withdraw_exclusions(db, hit, last.user_id)
    if crossed:  # neither user knew of the other's verdict, so neither overrules it
        reviews.reopen(db, hit.id)
    # The follower has published its own verdict. One that took a user at each box is news.
    elif hit.alerts and last.verdict != their_verdict:
        outbox.add(db, review_message(hit.id, last.verdict, last.user, last.time))


def take_from_leader(db: Database, update: HitUpdate) -> None:
    """Call it inside a transaction."""
    if not (held := _row(db, update.id)):
        return
    unsent = _unsent(db, update.id)
    if not update.tables:
        if not (unsent and held["held"]):  # the leader has yet to hear of that hold, and then decides again
            hits.erase(db, update.id)
            erasure.note_hit_deletion(db)
        return
    theirs = update.tables["hits"][0]
    db.table("reviews").insert_all(map(asdict, _REVIEWS.validate_python(update.tables["reviews"])), ignore=True)
    db.execute("UPDATE hits SET verdict = ? WHERE id = ?", [theirs["verdict"], update.id])
    _merge(db, update.id, held, theirs, unsent)
    if not unsent:
        db.execute("DELETE FROM unsent_hits WHERE hit_id = ?", [update.id])  # it is no news to the leader
    if theirs["verdict"] != held["verdict"] and held["alerts"]:
        # This box's destinations have yet to hear of it. The broker hears again if it overtook what still waits here.
        overtook = outbox.waits_for_broker(db, update.id)
        for last in [one for one in reviews.of(db, update.id) if one.verdict == theirs["verdict"]][-1:]:
            outbox.add(db, review_message(update.id, last.verdict, last.user, last.time), broker=overtook)


def _merge(db: Database, hit_id: str, ours: Row, theirs: Row, both_changed: bool) -> None:
    """When changes cross, a hold wins over a release."""
    held = bool(theirs["held"] or (both_changed and ours["held"]))
    acknowledged = bool(theirs["acknowledged"] or ours["acknowledged"])
    db.execute("UPDATE hits SET held = ?, acknowledged = ? WHERE id = ?", [held, acknowledged, hit_id])


def _row(db: Database, hit_id: str) -> Row | None:
    return next(iter(rows.read(db, "hits", "id", hit_id)), None)


def _unsent(db: Database, hit_id: str) -> bool:
    return bool(rows.read(db, "unsent_hits", "hit_id", hit_id))


def _listed(db: Database, person_id: object) -> str | None:
    return person_id if isinstance(person_id, str) and people.get(db, person_id) else None
