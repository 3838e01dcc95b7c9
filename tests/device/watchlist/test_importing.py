import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from device.store import lists, people, revisions
from device.watchlist.importing import with_memory
from models.detector import Detector
from models.errors import UserError
from tests.device.watchlist.pictures import write, write_zip

NESTED = {"Ada_King/1.jpg": (1, 1), "Ada_King/2.JPG": (1, 3), "Zoë/a.jpg": (2, 1)}
FLAT = {"Ada_King.jpg": (1, 1), "Zoë.png": (2, 1)}
BOTH = [("Ada_King", 2), ("Zoë", 1)]
ONE_EACH = [("Ada_King", 1), ("Zoë", 1)]
CLUTTER = {".DS_Store": b"x", "__MACOSX/x/._1.jpg": b"x", "Thumbs.db": b"x", "README.txt": "Hello"}
ATTEMPT = "train/1741000000.123456-ab12cd-1741000001.5-unknown-0.71.webp"


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


LAYOUTS = {
    "folders": (NESTED | CLUTTER, BOTH),
    "files": (FLAT | CLUTTER, ONE_EACH),
    "wrapped folders": (under("spring", NESTED) | CLUTTER, BOTH),
    "wrapped files": (under("Photos", FLAT), ONE_EACH),
    "one person": ({"Ada_King/1.jpg": (1, 1), "Ada_King/2.jpg": (1, 3)}, BOTH[:1]),
    "one person, named files": ({"Ada_King/office.jpg": (1, 1), "Ada_King/home.jpg": (1, 3)}, BOTH[:1]),
    "logins": ({"aking/Ada King.jpg": (1, 1), "李伟/Li Wei.jpg": (2, 1)}, [("aking", 1), ("李伟", 1)]),
    "words for groups": (
        {"Ada King photos/office.jpg": (1, 1), "Kathy Staff/1.jpg": (2, 1)},
        [("Ada King photos", 1), ("Kathy Staff", 1)],
    ),
    "accents apart": ({"Zoe\u0308.jpg": (2, 1)}, BOTH[1:]),
    "dots": ({"J. R. Smith Jr..jpg": (2, 1)}, [("J. R. Smith Jr.", 1)]),
    "frigate": (NESTED | {ATTEMPT: (3, 1)}, BOTH),
    "frigate media": (under("clips/faces", NESTED | {ATTEMPT: (3, 1)}) | {"clips/door-1.jpg": (4, 1)}, BOTH),
    "double take": (under("train", NESTED) | {"matches/a.jpg": (3, 1), "latest/unknown.jpg": (4, 1)}, BOTH),
    "double take storage": (under(".storage/train", NESTED) | {".storage/matches/a.jpg": (3, 1)}, BOTH),
    "with a table": (
        under(
            "hr", {"p.csv": "name,photo\nAda_King,img\\1.JPG\nZoë,img/2.jpg", "img/1.jpg": (1, 1), "img/2.jpg": (2, 1)}
        ),
        ONE_EACH,
    ),
}


@pytest.mark.parametrize("zipped", [False, True], ids=["folder", "zip"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(watchlist, tmp_path, layout, zipped):
    files, expected = LAYOUTS[layout]
    report = watchlist.load(write_zip(tmp_path / "in.zip", files) if zipped else write(tmp_path / "in", files))
    assert (report.refusals, watchlist.counts()) == ([], expected)


def test_only_a_zip_may_wrap_single_files(watchlist, tmp_path):
    with pytest.raises(UserError, match="import it by itself"):
        watchlist.load(write(tmp_path / "in", {"Ada/office.jpg": (1, 1), "Ada/home.jpg": (2, 1)}))
    watchlist.load(write_zip(tmp_path / "in.zip", under("spring", FLAT)))
    assert watchlist.counts() == ONE_EACH


def test_frigates_passers_by_are_never_enrolled(watchlist, tmp_path):
    files = {ATTEMPT: (3, 1), ATTEMPT.replace("unknown", "Ada"): (4, 1)}
    with pytest.raises(UserError, match="names nobody"):
        watchlist.load(write_zip(tmp_path / "in.zip", under("faces", files)))


def test_a_zip_from_macos_keeps_its_accents(watchlist, tmp_path):
    path = write_zip(tmp_path / "in.zip", {"Zoxx.jpg": (2, 1)})
    path.write_bytes(path.read_bytes().replace(b"Zoxx", "Zoë".encode()))
    watchlist.load(path)
    assert watchlist.counts() == [("Zoë", 1)]


def test_each_refusal_is_named_and_the_rest_enrol(watchlist, tmp_path):
    bad = {"Ada_King/3.jpg": (5, 1), "Bob/1.jpg": b"junk", "Cy/old/1.jpg": (3, 1), "Di.pdf": b"%PDF"}
    (write(tmp_path / "in", NESTED | bad) / "Empty").mkdir()
    seen = []
    report = watchlist.load(tmp_path / "in", progress=lambda *counts: seen.append(counts))
    assert {refusal.photo for refusal in report.refusals} == {*bad, "Empty"}
    assert watchlist.counts() == BOTH
    assert (seen[0], seen[-1]) == ((0, 6), (6, 6))


def test_repeating_changes_nothing_even_after_edits(watchlist, db, tmp_path):
    source = write(tmp_path / "in", NESTED)
    watchlist.load(source)
    lists.add(db, "staff", False, "tester")
    people.edit(db, people.find(db, "Ada_King").id, "tester", name="Ada Lovelace", list="staff")
    revision = revisions.current(db)
    report = watchlist.load(source)
    assert (report.new_photos, report.known_photos, revisions.current(db)) == (0, 3, revision)

    watchlist.load(write(source, {"Ada_King/3.jpg": (1, 7), "Zoë/copy.jpg": (2, 1)}))
    assert watchlist.counts() == [("Ada Lovelace", 3), ("Zoë", 1)]


def test_a_dry_run_tells_what_the_import_then_does(watchlist, db, tmp_path):
    rows = "name,photo\nSam,1.jpg\nSam,2.jpg\nSam,3.jpg\nSam,1.jpg\nBob,gone.jpg\nTwin,2.jpg"
    table = write(tmp_path, {"p.csv": rows, "1.jpg": (1, 1), "2.jpg": (2, 1), "3.jpg": (2, 2)}) / "p.csv"
    preview = watchlist.load(table, list_name="barred", dry_run=True)
    assert (revisions.current(db), db["audit"].count, db["lists"].count) == (0, 0, 1)
    report = watchlist.load(table, list_name="barred")
    assert watchlist.counts() == [("Sam", 1), ("Sam", 2), ("Twin", 1)]
    assert (str(preview), list(map(str, preview.warnings))) == (str(report), list(map(str, report.warnings)))
    assert {(person.list, person.alerts) for person in people.everyone(db)} == {("barred", True)}


def test_an_external_id_is_one_person_whose_details_follow_the_table(watchlist, db, tmp_path):
    write(tmp_path, {"1.jpg": (1, 1), "2.jpg": (1, 3), "3.jpg": (2, 1)})
    header = "name,photo,external_id,reason\n"
    watchlist.load(write(tmp_path, {"p.csv": f"{header}Ada,1.jpg,007,theft\nAda,2.jpg,007,"}) / "p.csv")
    report = watchlist.load(write(tmp_path, {"p.csv": f"{header}Ada King,1.jpg,007,\nBob,3.jpg,007,fraud"}) / "p.csv")
    assert (report.updated_people, len(report.refusals)) == (1, 1)
    assert [(one.name, one.photos, one.reason) for one in people.everyone(db)] == [("Ada King", 2, "theft")]


def test_an_uploaded_table_reads_no_file_on_the_box(watchlist, tmp_path):
    write(tmp_path, {"private.jpg": (1, 1)})
    rows = f"name,photo\nAda,{tmp_path}/private.jpg\nBob,../private.jpg\nCy,private.jpg"
    for path in (write(tmp_path, {"p.csv": rows}) / "p.csv", write_zip(tmp_path / "in.zip", {"p.csv": rows})):
        assert len(watchlist.load(path, uploaded_as=path.name).refusals) == 3
    assert watchlist.counts() == []


def test_a_damaged_member_is_named(watchlist, tmp_path):
    path = write_zip(tmp_path / "in.zip", FLAT)
    data = bytearray(path.read_bytes())
    data[500:520] = bytes(20)
    path.write_bytes(data)
    assert [refusal.photo for refusal in watchlist.load(path).refusals] == ["Ada_King.jpg"]
    assert watchlist.counts() == [("Zoë", 1)]


def test_a_zip_that_swells_is_refused(watchlist, tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(11):
            archive.writestr(f"{number}.jpg", bytes(10 * 2**20))
    with pytest.raises(UserError, match="over 20 times its size"):
        watchlist.load(tmp_path / "in.zip")


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone", "no file or folder"), ("a.zip", "damaged"), ("a.xlsx", "workbook"), ("a.jpg", "single photo")],
)
def test_what_cannot_be_imported_says_why(watchlist, tmp_path, name, message):
    write(tmp_path, {"a.zip": b"PK\3\4", "a.xlsx": b"PK", "a.jpg": (1, 1)})
    with pytest.raises(UserError, match=message):
        watchlist.load(tmp_path / name)


class Counting:
    def __init__(self, network):
        self.network, self.calls = network, 0

    def run(self, images):
        self.calls += 1
        return self.network.run(images)


def test_an_import_runs_no_network_on_what_its_preview_saw(watchlist, models, tmp_path):
    detector, embedder = Counting(models.detector.network), Counting(models.embedder.network)
    counted = replace(models, detector=Detector(detector), embedder=replace(models.embedder, network=embedder))
    watchlist.models, source = with_memory(counted), write(tmp_path / "in", NESTED)
    watchlist.load(source, dry_run=True)
    calls = detector.calls, embedder.calls
    assert (watchlist.load(source).new_photos, (detector.calls, embedder.calls)) == (3, calls)


def test_a_repeat_reads_each_file_once(watchlist, tmp_path, monkeypatch):
    watchlist.load(source := write(tmp_path / "in", NESTED))
    read, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.append(path) or read_bytes(path))
    watchlist.load(source)
    assert len([path for path in read if source in path.parents]) == len(NESTED)
