"""Nobody is enrolled under the name of a file or a folder by accident."""

import pytest

from device.store import people
from models.errors import UserError
from tests.device.watchlist.pictures import write, write_zip
from tests.device.watchlist.workbooks import xlsx

CAMERA = {"photos/IMG_0001.jpg": (1, 1), "photos/IMG_0002.jpg": (2, 1)}
HEADER, ADA, BOB = ["Name", "Filename"], ["Ada", "IMG_0001.jpg"], ["Bob", "img_0002"]
CSV = "Name,Filename\nAda,IMG_0001.jpg\nBob,C:\\Users\\hr\\photos\\IMG_0002.jpg"
SHEETS = {"Read me": [["Ask HR"]], "People": [HEADER, ADA, BOB], "Old": [HEADER, ["Cy", "IMG_0001.jpg"]]}


@pytest.mark.parametrize(
    "tables",
    [
        {"people.csv": CSV},
        {"export/people.csv": CSV},
        {"people.txt": CSV.replace(",", "\t").encode("utf-16")},
        {"people.csv": CSV, "people.xlsx": b"what it was saved from"},
        {"people.xlsx": xlsx(SHEETS, hidden_sheets=["Old"]), "~$people.xlsx": b"a lock"},
    ],
    ids=lambda tables: " ".join(tables),
)
def test_a_table_among_the_photos_names_them(watchlist, tmp_path, tables):
    report = watchlist.load(write_zip(tmp_path / "in.zip", CAMERA | tables))
    assert (report.refusals, watchlist.counts()) == ([], [("Ada", 1), ("Bob", 1)])


def test_a_workbook_of_its_own_with_one_list_for_all_its_sheets(watchlist, db, tmp_path):
    book = xlsx({"A": [HEADER, ["Ada", "photos/IMG_0001.jpg"]], "B": [HEADER, ["Bob", "photos/IMG_0002.jpg"]]})
    path = write(tmp_path, CAMERA | {"p.xlsx": book}) / "p.xlsx"
    with pytest.raises(UserError, match=r"sheet A and p\.xlsx sheet B both list people"):
        watchlist.load(path)
    watchlist.load(path, list_name="barred")
    assert [(one.name, one.list) for one in people.everyone(db)] == [("Ada", "barred"), ("Bob", "barred")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (CAMERA | {"p.csv": "Name,Bild\nAda,IMG_0001.jpg"}, r"p.csv has no photo column .*\(Name, Bild\)"),
        (CAMERA | {"hr/p.csv": "First name,Photo\nAda,IMG_0001.jpg"}, "no name column"),
        (CAMERA | {"p.csv": "Ada,IMG_0001.jpg"}, "no header"),
        (CAMERA | {"p.numbers": b"PK"}, "Save it as .xlsx"),
        ({"Badge photos/1001.jpg": (1, 1), "Badge photos/1002.jpg": (2, 1)}, "Badge photos .* name each photo"),
        ({"Site B/1001.jpg": (1, 1), "Site B/1002.jpg": (2, 1), "Site B/1003.jpg": (3, 1)}, "folder Site B"),
        ({"staff/Ada.jpg": (1, 1), "barred/Bob.jpg": (2, 1)}, "barred .* import it by itself"),
        ({"days/Ada King.jpg": (1, 1), "nights/Bob Stays.jpg": (2, 1)}, "folder days"),
        ({"days/ada.jpg": (1, 1), "days/cy.jpg": (3, 1), "nights/bob.jpg": (2, 1)}, "folder days"),
        ({"Day Shift/Ada King.jpg": (1, 1), "Cy/1.jpg": (3, 1)}, "folder Day Shift"),
        ({"Site A photos/ada.jpg": (1, 1), "Site A photos/bo.jpg": (2, 1), "Cy/1.jpg": (3, 1)}, "folder Site A"),
        ({"Barred Customers 2031/1.jpg": (1, 1)}, "folder Barred Customers"),
    ],
)
def test_what_could_be_misread_stops_the_import(watchlist, tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        watchlist.load(write_zip(tmp_path / "in.zip", files))
    assert watchlist.counts() == []


def test_a_stray_file_or_folder_is_refused_and_numbers_may_be_names(watchlist, tmp_path):
    files = {"7.jpg": (1, 1), "IMG_0002.jpg": (2, 1), "0042/1.jpg": (3, 1), "Di/a.jpg": (4, 1), "Staff/Ed.jpg": (5, 1)}
    report = watchlist.load(write(tmp_path / "in", files))
    assert [one.photo for one in report.refusals] == ["IMG_0002.jpg", "Staff"]
    assert watchlist.counts() == [("0042", 1), ("7", 1), ("Di", 1)]


def test_what_cameras_call_their_files_is_nobodys_name(watchlist, tmp_path):
    stems = ("IMG_E0001", "_DSC0001", "GOPR0001", "2031-01-01 12.00.00", "WIN_20310101_12_00_00_Pro")
    report = watchlist.load(write(tmp_path / "in", {f"{stem}.jpg": (1, 1) for stem in stems}))
    assert (len(report.refusals), watchlist.counts()) == (len(stems), [])


def test_a_folder_of_one_person_survives_a_wrong_photo(watchlist, tmp_path):
    files = {"Ada/1.jpg": (1, 1), "Ada/2.jpg": (2, 1), "Bob/Bob-1.webp": (3, 1), "Bob/Bob-2.webp": (4, 1)}
    files |= {"Cy King/door.jpg": (5, 1), "Cy King/till.jpg": (6, 1)}
    assert len(watchlist.load(write(tmp_path / "in", files)).refusals) == 3
    assert watchlist.counts() == [("Ada", 1), ("Bob", 1), ("Cy King", 1)]


def test_a_folder_whose_photo_is_enrolled_under_its_name_is_theirs(watchlist, tmp_path):
    watchlist.add("Ada", (1, 1))
    assert watchlist.load(write(tmp_path / "in", {"Ada/Loading Bay.jpg": (1, 1)})).known_photos == 1


def test_a_cell_never_gets_somebody_elses_photo(watchlist, tmp_path):
    files = {"ada/1.jpg": (1, 1), "bob/1.jpg": (2, 1), "p.csv": "name,photo\nAda,1.jpg\nCy,cy/1.jpg"}
    either, none = watchlist.load(write(tmp_path / "in", files)).refusals
    assert ("ada/1.jpg or bob/1.jpg" in either.cause, "no such file" in none.cause) == (True, True)
