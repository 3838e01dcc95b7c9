"""Listing, reviewing, holding, exporting and erasing hits."""

from collections.abc import Iterator

from flask import Blueprint, Response, jsonify, render_template, request
from flask.typing import ResponseReturnValue

from dashboard.answers import csv_download, done, download, jpeg_response
from dashboard.current import appliance, database, found
from dashboard.inputs import HitQuery, query
from dashboard.permissions import reviewer, user
from dashboard.way_back import remember_filter, remembered_filter
from dashboard.wording import day, local
from device.review import verdicts
from device.review.hit_export import csv_pieces, write_hit
from device.store import exclusions, hit_search, lists, passes, people, photos, reviews
from device.store.hit_search import StoredHit

blueprint = Blueprint("hits", __name__, url_prefix="/hits")
remember_filter(blueprint, ("show", "give_verdict", "hold", "erase"))


@blueprint.get("")
@reviewer
def index() -> str:
    wanted = query(HitQuery)
    # To ask for a list or a person is to ask for their hits, whether or not those alerted.
    if is_queue := wanted.status == "unreviewed" and wanted.alerts is None and not (wanted.list or wanted.person_id):
        wanted.alerts = True
    hits, older = wanted.hits()
    return render_template(
        "hits.html",
        wanted=wanted,
        is_queue=is_queue,
        hits=hits,
        older=older,
        person=people.get(database(), wanted.person_id),
        cameras=hit_search.cameras(database()),
        lists=[(one.name, one.name) for one in lists.everyone(database())],
    )


@blueprint.get("/<hit_id>")
@reviewer
def show(hit_id: str) -> str:
    db, hit = database(), stored_hit(hit_id)
    given = reviews.of(db, hit.id)
    record = passes.get(db, hit.id)
    return render_template(
        "hit.html",
        hit=hit,
        person=people.get(db, hit.person_id),
        photos=photos.of(db, hit.person_id),
        reviews=given,
        confirmers=reviews.confirmers(given),
        has_pass=record and record.has_faces,
        exclusion=next(iter(verdicts.exclusions_from(db, hit)), None),
        exclude_days=exclusions.DAYS,
        next_id=hit_search.next_to_review(db, hit, user().id),
    )


@blueprint.get("/<hit_id>/<any(face, best, scene):kind>.jpg")
@reviewer
def picture(hit_id: str, kind: str) -> Response:
    """`face` raised the hit, often from afar. `best` is the one that counts for most in its whole pass."""
    if kind == "best" and (best := passes.best_face(database(), stored_hit(hit_id).id)):
        return jpeg_response(best)
    return jpeg_response(hit_search.picture(database(), hit_id, "scene" if kind == "scene" else "face"))


@blueprint.post("/<hit_id>/review")
@reviewer
def give_verdict(hit_id: str) -> ResponseReturnValue:
    """It stays on this hit: a key pressed twice must not pass a verdict on one that nobody has seen."""
    verdict, note = request.form["verdict"], request.form.get("note", "")
    days, seen = request.form.get("exclude_days", type=float), request.args.get("seen", type=int)
    try:
        hit = add_review(hit_id, verdict, note, days, seen)
    except verdicts.Overruling as conflict:
        shown = {"unseen": conflict.unseen, "seen": (seen or 0) + len(conflict.unseen)}
        return jsonify(result=render_template("_overruling.html", hit_id=hit_id, verdict=verdict, **shown))
    message = f"Hit {verdict}." if hit.verdict == verdict else "Your confirmation is recorded."
    return done(message, ".show", hit_id=hit_id)


@blueprint.post("/<hit_id>/hold")
def hold(hit_id: str) -> ResponseReturnValue:
    held = "held" in request.form
    verdicts.hold(database(), hit_id, held, user().id)
    message = "This hit is on hold, and is kept until you release it." if held else "Hold released."
    return done(message, ".show", hit_id=hit_id)


@blueprint.post("/<hit_id>/erase")
def erase(hit_id: str) -> ResponseReturnValue:
    both = request.form.get("exclusion") == "erase"
    if not (exclusion := verdicts.erase(database(), hit_id, user().id, with_exclusion=both)):
        told = "Hit erased."
    elif both:
        told = "Hit erased, with its exclusion. That face can match this person again."
    else:
        until = day(local(exclusion.expires))
        told = f"Hit erased. Its exclusion keeps the look-alike's face until {until}, and is on the person's page."
    return done(told, **remembered_filter(HitQuery))


@blueprint.post("/<hit_id>/export")
def export(hit_id: str) -> Response:
    hit = stored_hit(hit_id)
    return download(f"hit-{hit.id}.zip", lambda file: write_hit(database(), hit, file, user().id))


@blueprint.post("/export")
def export_csv() -> Response:
    box, wanted, actor = appliance(), query(HitQuery).filter, user().id

    def pieces() -> Iterator[str]:
        with box.connect() as db:  # the request's own is closed before the first piece is sent
            yield from csv_pieces(db, wanted, actor)

    return csv_download("hits.csv", pieces())


def add_review(hit_id: str, verdict: str, note: str, exclude_days: float | None, seen: int | None) -> StoredHit:
    publisher, two_person = appliance().publisher, appliance().settings.two_person_review
    hit = verdicts.review(
        database(),
        hit_id,
        user(),
        verdict,
        note,
        exclude_days,
        seen=seen,
        two_person=two_person,
        publish=bool(publisher),
    )
    if publisher:
        publisher.wake()
    return hit


def stored_hit(hit_id: str) -> StoredHit:
    return found(hit_search.get(database(), hit_id), "hit")
