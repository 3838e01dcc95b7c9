from device.store import features
from tests.device.watchlist.pictures import write


def test_an_import_with_a_refusal_exits_1_and_stores_features(box, db, models, tmp_path):
    source = write(tmp_path / "in", {"Ada_King/1.jpg": (1, 1), "Bob.jpg": b"junk"})
    done = box.run("people", "import", source, status=1)
    assert "Refused Bob.jpg: it is not a readable photo" in done.stderr
    assert "New people: 1." in done.stdout
    assert [(row["name"], row["photos"]) for row in box.json("people", "list")] == [("Ada_King", 1)]
    assert features.lacking(db, models.embedder.fingerprint) == []


def test_people_and_lists(run, watchlist, tmp_path):
    write(tmp_path, {"1.jpg": (1, 1), "2.jpg": (1, 3)})
    run("lists", "add", "staff", "--log-only")
    run("people", "add", "Ada", tmp_path / "1.jpg", "--list", "staff", "--expires", "2099-01-31")
    run("people", "add-photo", "Ada", tmp_path / "2.jpg")
    run("people", "edit", "ada", "--name", "Ada King", "--expires", "never")
    [ada] = run("people", "show", "Ada King", "--json")
    assert (ada["list"], ada["alerts"], ada["expires"], ada["photos"]) == ("staff", False, None, 2)
    run("people", "remove-photo", ada["photo_ids"][0])
    assert len(watchlist.matcher().gallery) == len(run("people", "list", "--json"))
    assert [row["people"] for row in run("lists", "list", "--json")] == [0, 1]
    assert [row["id"] for row in run("people", "list", "king", "--list", "staff", "--json")] == [ada["id"]]

    run("people", "export", tmp_path / "all.zip")
    [report] = run("people", "import", tmp_path / "all.zip", "--dry-run", "--json")
    assert (report["known_photos"], report["new_photos"]) == (1, 0)
    run("people", "remove", "Ada King", input="n\n", status=1)
    run("people", "remove", ada["id"], "--yes")
    assert run("people", "list", "--json") == []


def test_a_missing_photo_is_one_line(run, tmp_path):
    assert (
        run("people", "add", "Ada", tmp_path / "a.jpg", status=1)
        == f"Refused {tmp_path}/a.jpg: there is no such file.\n"
    )


def test_a_list_that_could_be_either_of_two_is_refused(run, ada):
    run("lists", "edit", "watchlist", "--name", "Barred")
    run("lists", "add", "Watchlist", "--log-only")
    for command in (("people", "edit", ada, "--list"), ("people", "list", "--list"), ("lists", "remove")):
        assert "Give 'Watchlist' or 'Barred'" in run(*command, "watchlist", status=1)
    run("people", "edit", ada, "--list", "Watchlist")
    assert [row["people"] for row in run("lists", "list", "--json")] == [0, 1]


def test_an_import_names_whom_it_changes_and_keeps_its_report(run, tmp_path):
    source = write(tmp_path / "in", {"Ada.jpg": (1, 1)})
    run("people", "import", source)
    run("people", "remove", "Ada", "--yes")
    [again] = run("people", "import", source, "--enrol-erased", "--json")
    assert [(one["kind"], one["name"]) for one in again["changes"]] == [("new", "Ada")]
    latest, first = run("people", "imports", "--json")
    assert (latest["id"], latest["state"]) == (again["report_id"], "finished")
    assert [len(run("people", "imports", one["id"], "--json")) for one in (latest, first)] == [1, 0]
