import json
import os
import re
import shutil

import cv2
import pytest

from tests.dashboard.site import LISTED, NAME, STRANGER, png
from tests.support.clips import orl, orl_path


@pytest.fixture
def recordings(doorway, tmp_path):
    (folder := tmp_path / "recordings" / "tuesday").mkdir(parents=True)
    for name in ("a <b>.mp4", "tuesday/no suffix"):
        shutil.copyfile(doorway, folder.parent / name)
    (folder / "notes.txt").write_text("Nothing to see")
    (folder / "still.png").write_bytes(png(LISTED))
    (folder / "._a.mp4").write_bytes(b"a Mac's")
    return folder.parent


def lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_a_folder_is_ranked_past_a_damaged_file_and_saved_with_no_database(box, recordings, tmp_path):
    (recordings / "broken.mp4").write_bytes(b"not a video")
    said = box.run("search", orl_path(STRANGER), recordings, "--json", "--save", tmp_path / "saved", status=1)
    found = lines(said.stdout)
    files = [str(recordings / name) for name in ("a <b>.mp4", "tuesday/no suffix")]
    assert [(line["file"], line["match"]) for line in found] == [(file, top) for top in (True, False) for file in files]
    assert found[0]["score"] > found[0]["threshold"] > found[-1]["score"]
    assert 0.5 <= found[0]["started"] < found[0]["ended"] <= 3
    assert found[0]["companions"] == [{key: found[2][key] for key in ("file", "started", "ended")}]
    summary, broken, skipped = said.stderr.splitlines()
    assert summary.startswith("Passes searched: 4. Matches: 2.")
    assert broken.startswith(f"Cannot read {recordings}/broken.mp4")
    assert skipped == f"Skipped, as not video: {recordings}/tuesday/notes.txt, {recordings}/tuesday/still.png."
    assert [path.name for path in box.data.iterdir()] == ["models"]

    page = (tmp_path / "saved/index.html").read_text()
    assert "a &lt;b&gt;.mp4" in page
    assert "broken.mp4" in page
    pictures = set(re.findall('src="([^"]+)"', page))
    assert pictures == {"query.jpg", "001.jpg", "002.jpg", "003.jpg", "004.jpg"}
    assert all(cv2.imread(str(tmp_path / "saved" / name)).any() for name in pictures)


def test_several_files_give_each_ones_own_lines_on_any_number_of_cores(run, used_folder, folder, recordings):
    shutil.copytree(used_folder.path, folder.path)
    alone, cores = run("scan", recordings / "a <b>.mp4", "--json"), os.sched_getaffinity(0)
    assert sorted(str(line["name"]) for line in alone) == ["None", NAME]
    wanted = [{"file": str(recordings / name)} | line for name in ("a <b>.mp4", "tuesday/no suffix") for line in alone]
    assert run("scan", recordings, recordings / "a <b>.mp4", "--json") == wanted
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert run("scan", recordings, "--json") == wanted
    finally:
        os.sched_setaffinity(0, cores)
    assert "one video" in run("scan", recordings, "--annotate", recordings / "copy.mp4", status=2)


def test_held_passes_need_a_reason_which_is_audited(run, used_folder, folder, tmp_path, request):
    shutil.copytree(used_folder.path, folder.path)
    assert "--reason" in run("search", orl_path(LISTED), status=2)
    assert "is empty" in run("search", orl_path(LISTED), "--reason", " ", status=1)
    best, other = run("search", orl_path(LISTED), "--reason", "Case 7", "--json")
    assert (best["name"], best["match"], other["match"], best["companions"][0]["pass"]) == (
        NAME,
        True,
        False,
        other["pass"],
    )
    assert NAME in run("search", orl_path(LISTED), "--reason", "Case 8", "--save", tmp_path / "saved")
    assert "left as it is" in run(
        "search", orl_path(LISTED), "--reason", "Case 9", "--save", tmp_path / "saved", status=1
    )
    assert "They match 1 of the passes" in run("people", "add", "Visitor", orl_path(STRANGER))
    assert "They match none of the passes" in run("people", "add", "Absent", orl_path(30))
    entries = request.getfixturevalue("db").execute("SELECT action, subject FROM audit WHERE action GLOB 'search*'")
    assert entries.fetchall() == [("search passes", "Case 7"), ("search and export passes", "Case 8")]


def test_it_says_which_face_it_took_and_what_is_wrong_with_its_input(run, doorway, tmp_path):
    (photo := tmp_path / "two.png").write_bytes(png(30, 31))
    assert re.search(r"shows 2 faces. Searching for face \d from the left", run("search", photo, "--reason", "why"))
    assert "no such face" in run("search", photo, doorway, "--face", 3, status=1)
    (tmp_path / "empty").mkdir()
    assert "no video in" in run("search", photo, tmp_path / "empty", status=1)
    assert "no such file" in run("search", photo, tmp_path / "missing.mp4", status=1)
    cv2.imwrite(
        str(photo),
        cv2.copyMakeBorder(cv2.resize(orl(LISTED), None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA), *[30] * 4, 0),
    )
    said = run("search", photo, doorway)
    assert "No pass can count as a match" in said
    assert "Matches: 0." in said
