"""A rejected look-alike stays silent from wherever they raised the hit, and the person who is listed does not."""

import pytest

from device.backup.making import back_up
from device.base.settings import Settings
from device.capture.video import Video
from device.recognition.outcomes import Hit, Pass
from device.recognition.pipeline import Pipeline
from device.recognition.scan import scan
from device.review import verdicts
from device.service.hit_record import hit_record
from device.store import erasure, exclusions, hits, passes, retention
from device.store.database import scrub, writing
from device.store.pictures import jpeg
from device.store.profiles import load_matcher
from device.store.users import User
from device.watchlist.live_gallery import filled
from tests.support.clips import Walker, orl, orl_path, write_clip
from tests.support.records import DAY, all_bytes, excluded_pictures

LAXEST = 200
LISTED, LOOK_ALIKE = 12, 22
FAR = [(0, 320, 120, 40), (1.5, 320, 120, 44)]


def hits_in(watchlist, clip):
    """Each with its pass as that ended."""
    db, models = watchlist.db, watchlist.models
    matcher = filled(db, load_matcher(db, watchlist.folder, models.embedder, LAXEST), models.embedder)
    with Video(clip) as video:
        outcomes = list(scan(Pipeline(models, matcher), video))
    ended = {one.id: one for one in outcomes if isinstance(one, Pass)}
    return [(one, ended[one.record.id]) for one in outcomes if isinstance(one, Hit)]


def store(db, hit, ended):
    with writing(db):
        passes.save(db, hit.record, "Door", 0)
        hits.add(db, hit_record(db, hit, "Door")[0], jpeg(hit.face), b"")
    passes.save(db, ended, "Door", 0)
    return ended.id


def judge(db, hit_id, verdict, exclude_days=None):
    guard = User("guard", "guard", "reviewer", "")
    verdicts.review(db, hit_id, guard, verdict, "", exclude_days, two_person=False, publish=False)


@pytest.fixture(scope="module")
def look_alike(tmp_path_factory):
    """They wait at a distance, and then come near."""
    walker = Walker(orl(LOOK_ALIKE, 2), [*FAR, (3, 335, 200, 150)])
    return write_clip(tmp_path_factory.mktemp("look-alike") / "door.mp4", [walker], 3.2)


@pytest.fixture
def false_hit(watchlist, look_alike):
    watchlist.add("Ada", orl_path(LISTED))
    [(hit, ended)] = hits_in(watchlist, look_alike)
    assert hit.record.width < ended.width / 2
    store(watchlist.db, hit, ended)
    return hit


def test_the_distant_views_outlive_the_pass_and_silence_the_look_alike_alone(
    watchlist, db, false_hit, look_alike, tmp_path
):
    hit_id = false_hit.record.id
    raised = [view.picture for view in passes.views(db, hit_id)]
    assert raised[0] == jpeg(false_hit.face, 95)
    assert {face.kind for face in passes.faces(db, hit_id)} == {"pooled", "random"}
    for _ in range(2):
        judge(db, hit_id, "rejected", 90)
    [kept] = excluded_pictures(db)
    assert (len(kept), kept[: 1 + len(raised)]) == (
        min(exclusions.MAX_VIEWS, len(raised) + len(passes.pooled(db, hit_id))),
        [passes.best_face(db, hit_id), *raised],
    )
    assert hits_in(watchlist, look_alike) == []
    # From as far off, she may be more like the excluded views than like her photo.
    walker = Walker(orl(LISTED, 2), [*FAR, (2.5, 325, 140, 70)])
    assert len(hits_in(watchlist, write_clip(tmp_path / "ada.mp4", [walker], 2.7))) == 1


def test_a_hit_of_the_first_release_gives_the_face_that_decided_it(watchlist, db, false_hit, look_alike):
    db.execute("DELETE FROM pass_faces WHERE kind NOT IN ('pooled', 'random')")
    judge(db, false_hit.record.id, "rejected", 90)
    assert jpeg(false_hit.face) in excluded_pictures(db)[0]
    assert hits_in(watchlist, look_alike) == []


@pytest.mark.parametrize("how", ["hit erased", "person erased", "expired"])
def test_no_view_is_left_in_the_database_or_its_backups(db, folder, false_hit, how):
    judge(db, false_hit.record.id, "rejected", 90)
    traces = [picture[-60:-2] for picture in excluded_pictures(db)[0]]
    assert sum(trace in back_up(db, folder).read_bytes() for trace in traces) > 1  # a page's end may cut one
    if how == "hit erased":
        verdicts.erase(db, false_hit.record.id, "test", with_exclusion=True)
    elif how == "person erased":
        erasure.erase(db, folder, false_hit.match.person, "test")
    else:
        retention.sweep(db, Settings(), exclusions.of(db, false_hit.match.person)[0].expires + DAY)
        assert db.forget_in_backups(db) and scrub(db)
    assert not [trace for trace in traces if trace in all_bytes(folder)]
