"""Photos with several faces."""

from contextlib import suppress

import pytest

from device.store import people
from device.watchlist.choice import SeveralFaces, choose
from device.watchlist.enrol import Upload
from device.watchlist.photo_files import read_photo
from tests.device.watchlist.pictures import write
from tests.device.watchlist.test_photo_files import pair


def test_commands_and_imports_say_which_face_they_took(watchlist, tmp_path):
    added = watchlist.add("Grace", Upload("two.jpg", pair(0.5)))
    imported = watchlist.run(write(tmp_path / "in", {"Hopper.jpg": pair(0.5)}))
    assert any("face 1 from the left was taken" in line.text for line in imported.lines)
    for report in (added, imported.report):
        assert [(one.faces, one.face) for one in report.warnings if one.kind == "several"] == [(2, 0)]
    chosen = watchlist.add("Eileen", Upload("two.jpg", pair(0.5), 1))
    assert (chosen.new_people, [one for one in chosen.warnings if one.kind == "several"]) == (1, [])


def test_the_face_of_a_namesake_is_the_likely_one(watchlist):
    watchlist.add("Eileen", Upload("two.jpg", pair(0.5), 1))
    assert watchlist.add("Eileen", Upload("two.jpg", pair(0.5), ask=True)).refusals[0].likely == 1


def test_a_user_is_asked_also_about_a_file_from_which_a_face_was_taken(watchlist, db):
    watchlist.add("Eileen", Upload("two.jpg", pair(0.5)))
    [refusal] = watchlist.add("Eileen", Upload("two.jpg", pair(0.5), ask=True), (1, 1)).refusals
    assert (len(refusal.choices), refusal.likely) == (2, 0)
    assert [one.photos for one in people.everyone(db)] == [1]


@pytest.mark.slow
def test_no_group_photo_of_fddb_skips_the_question(models, eval_data):
    """Unless all faces but one are too small to enrol."""
    lines, groups = iter((eval_data / "fddb/FDDB-fold-01-ellipseList.txt").read_text().splitlines()), []
    for name in lines:
        widths = [2 * float(next(lines).split()[1]) for _ in range(int(next(lines)))]
        groups += [name] * (sum(width >= 28 for width in widths) > 1)
    skipped = []
    for name in groups:
        with suppress(SeveralFaces):
            choose(models.detector, read_photo(eval_data / f"fddb/{name}.jpg"), ask=True)
            skipped.append(name)
    assert groups
    assert skipped == []
