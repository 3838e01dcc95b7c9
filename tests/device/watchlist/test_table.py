from datetime import date

import pytest

from device.store.people import Details
from device.watchlist.candidates import Candidate
from device.watchlist.dates import parse_date
from device.watchlist.table import from_table, tables_in
from models.errors import UserError
from tests.device.watchlist.workbooks import ods, xls, xlsx

CLEAN = 'name,photo,external_id,list,reason,expires\nZoë,z.jpg,007,barred,"theft, twice",2031-12-25\nBob,b.jpg,,,,\n'
SEMICOLONS = CLEAN.replace(",", ";").replace('"theft; twice"', "theft, twice")
SAVED = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "semicolons": SEMICOLONS.encode(),
    "separator line": f"sep=;\n{SEMICOLONS}".encode(),
    "unicode text": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "header case": CLEAN.replace("name,photo,external_id", " Name ,PHOTO,External ID").encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n").encode(),
    "title": f"Barred, by name and photo;;\n\n{SEMICOLONS}".encode(),
    "spaces": CLEAN.replace(",z", ", z").replace(',"', ', "').encode(),
    "short rows": CLEAN.replace(",,,,", "").encode(),
}


def read(data, file="p.csv"):
    (table,) = tables_in(data, file)
    if table.flaw:
        raise UserError(table.flaw)
    return list(from_table(table, lambda cell: cell.encode))


@pytest.mark.parametrize("kind", SAVED)
def test_a_table_as_spreadsheets_save_it_reads_like_a_clean_one(kind):
    assert [(one.name, one.offers[0].load(), one.details) for one in read(SAVED[kind])] == [
        ("Zoë", b"z.jpg", Details("barred", "007", "theft, twice", "", date(2031, 12, 25))),
        ("Bob", b"b.jpg", Details()),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Ada,a.jpg,,,,01/02/2031", "'01/02/2031' is ambiguous: it could be 2 January 2031 or 1 February 2031"),
        ("Ada,,,,,", "photo is missing"),
        ("Ada,a.jpg,,,theft, twice,2031-12-25", "more cells than the header"),
        ("Ada,a.jpg,1.23457E+11,,,", "rounded the external id"),
    ],
)
def test_a_bad_row_is_refused_by_line_and_name(row, cause):
    refusal, *rest = read((CLEAN + row).encode())
    assert refusal.photo.startswith("p.csv line 4 (Ada")
    assert cause in refusal.cause
    assert [type(one) for one in rest] == [Candidate, Candidate]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN.encode("cp1252"), "line 2.*CSV UTF-8"),
        (b"Ada,a.jpg\n", "no header"),
        (b"name,photo,Name\n", "two name columns"),
        (b'name,photo,reason\nAda,a.jpg,"theft\nBob,b.jpg,fraud\n', "quotation mark"),
    ],
)
def test_a_bad_table_names_the_cause(data, message):
    with pytest.raises(UserError, match=message):
        read(data)


@pytest.mark.parametrize(
    "text",
    [
        *("2031-12-25", "2031/12/25", "20311225", "2031-12-25 00:00:00", "2031-12-25T00:00:00Z", "2031年12月25日"),
        *("25/12/2031", "12/25/2031", "25.12.2031", "12/25/31 12:00 AM", "25-Dec-31", "Thursday, December 25th, 2031"),
    ],
)
def test_a_date_with_one_reading(text):
    assert parse_date(text) == date(2031, 12, 25)


@pytest.mark.parametrize(
    "text", ["01/02/2031", "1.2.31", "2031-02-30", "48207", "December 2031", "30/12/1899", "soon", "12/25"]
)
def test_any_other_date_is_refused(text):
    with pytest.raises(UserError, match="YYYY-MM-DD"):
        parse_date(text)


@pytest.mark.parametrize(
    "table",
    [
        "Name,Filename,List\nAda King,a.jpg,barred",
        "First Name,Last Name,Image file,List name\nAda,King,a.jpg,barred",
        "Surname;Forename;Photo;List\nKing;Ada;a.jpg;barred",
        "Name,Surname,Photo,List\nAda,King,a.jpg,barred",
        "Name,First name,Photo,Watchlist\nKing,Ada,a.jpg,barred",
        "Name,Photo,List,Badge\nAda King,a.jpg,barred,n/a",
        "Name,Surname,Photo,List\nAda King,King,a.jpg,barred",
        "File,Name,Photo,List\ncase 7,Ada King,a.jpg,barred",
        '"Name (first, last)","Photo\nfile",List\nAda King,a.jpg,barred',
    ],
)
def test_the_usual_headings(table):
    ada = read(table.encode())[-1]
    assert (ada.name, ada.offers[0].load(), ada.details) == ("Ada King", b"a.jpg", Details("barred"))


@pytest.mark.parametrize(("ids", "expected"), [("47", ["4", "7"]), ("12", [None, None])])
def test_an_id_that_counts_the_rows_is_no_external_id(ids, expected):
    people = read("ID,Name,Photo\n{},Ada,a.jpg\n{},Bob,b.jpg".format(*ids).encode())[-2:]
    assert [one.details.external_id for one in people] == expected


@pytest.mark.parametrize(
    ("others", "expected"),
    [(["12/25/2031"], date(2031, 1, 2)), (["25.12.31", "never"], date(2031, 2, 1)), (["12/25/31", "25/12/31"], None)],
)
def test_other_rows_settle_the_order_of_day_and_month(others, expected):
    rows = "".join(f"\nBob,b.jpg,{day}" for day in others)
    first = read(f"name,photo,expires\nAda,a.jpg,01/02/2031{rows}".encode())[0]
    assert first.details.expires == expected if expected else "ambiguous" in first.cause


ROWS = [
    [],
    [None, "Barred, by name"],
    [None, "Name", "Filename", "Badge no.", "List", "Expiry date"],
    [None, "Zoë", 1001, 4711, "barred", date(2031, 1, 2)],
    [None, "Bob", "b.jpg", "007", None, "never"],
]


@pytest.mark.parametrize("kind", [xlsx, xls, ods])
def test_a_workbook_reads_like_its_csv(kind):
    items = read(kind({"People": ROWS}, merged=[(3, 4, 4)]), f"p.{kind.__name__}")
    assert [(one.label, one.details, one.endless) for one in items[-2:]] == [
        (f"p.{kind.__name__} line 4 (Zoë, 1001)", Details("barred", "4711", expires=date(2031, 1, 2)), False),
        (f"p.{kind.__name__} line 5 (Bob, b.jpg)", Details("barred", "007"), True),
    ]
    assert len(items) == (3 if kind is xls else 2)  # which warns that it cannot show hidden rows


@pytest.mark.parametrize("kind", [xlsx, ods])
def test_a_hidden_row_is_refused(kind):
    refusal, bob = read(kind({"People": ROWS}, hidden_rows=[3]), f"p.{kind.__name__}")
    assert (refusal.name, "hidden" in refusal.cause, bob.name) == ("Zoë", True, "Bob")


def test_a_failed_formula_is_no_blank_and_a_long_number_no_id():
    rows = [["name", "photo", "list", "badge"], ["Ada", "a.jpg", "#N/A"], ["Bob", "b.jpg", None, 12345678901234567]]
    ada, bob = read(xlsx({"People": rows}), "p.xlsx")
    assert ("shows #N/A" in ada.cause, "rounded the external id" in bob.cause) == (True, True)


@pytest.mark.parametrize(("third", "read_as"), [(date(2031, 3, 3), None), (date(2031, 3, 13), date(2031, 2, 1))])
def test_a_date_that_a_spreadsheet_may_have_swapped_is_refused(third, read_as):
    rows = [["name", "photo", "expires"], *(["Ada", "a.jpg", day] for day in (date(2031, 2, 1), "12/25/2031", third))]
    first, *rest = read(xlsx({"People": rows}), "p.xlsx")
    assert first.details.expires == read_as if read_as else "swapped day and month" in first.cause
    assert [one.details.expires for one in rest] == [date(2031, 12, 25), third]


def test_a_stray_cell_in_the_far_corner_takes_no_process_down():
    with pytest.raises(UserError, match="too far down or across"):
        read(xlsx({"People": [["name", "photo"], *[[]] * 50_000, {16_384: "x"}]}), "p.xlsx")
