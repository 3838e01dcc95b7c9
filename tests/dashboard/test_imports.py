"""An upload is previewed, and then imported or given up."""

import io
import re
import zipfile

from playwright.sync_api import expect

from dashboard import import_job
from dashboard.app import create_app
from device.store import erasure, lists, people
from tests.dashboard.site import NAME, PASSWORD, Visitor, png, upload
from tests.device.watchlist.pictures import write_zip
from tests.device.watchlist.workbooks import xlsx
from tests.support.browser import log_in, new_page, press
from tests.support.clips import orl_path
from tests.support.processes import wait_until


def settled(admin):
    return wait_until(lambda: "data-poll" not in (page := admin.read("/import")) and page)


def previewed(admin, *files, **fields):
    admin.do("/import", files=list(files), **fields)
    return settled(admin)


def action(page, verb):
    return re.search(rf'"(/import/\w+/{verb})"', page)[1]


def imported(admin, *files, **fields):
    admin.do(action(previewed(admin, *files, **fields), "confirm"))
    return settled(admin)


def names(site):
    return sorted(person.name for person in people.everyone(site.db))


def test_a_workbook_is_previewed_imported_and_reported(browser, site, port, tmp_path):
    lists.add(site.db, "staff", False, "test")
    rows = [["Name", "Filename", "List"], ["Zoë", "IMG_0001.png", "staff"], ["Erin", "IMG_0002.png"], ["Cy", "no.png"]]
    photos = {"IMG_0001.png": png(20), "IMG_0002.png": png(30)}
    good = write_zip(tmp_path / "spring.zip", photos | {"p.xlsx": xlsx({"People": rows})})
    with new_page(browser, f"http://127.0.0.1:{port}") as page:

        def preview(path, *expected):
            page.goto("/import")
            page.get_by_label("Drop a zip").set_input_files(path)
            press(page, "Preview")
            for text in expected:
                expect(page.locator("#job")).to_contain_text(text)

        log_in(page, "admin", PASSWORD)
        preview(write_zip(tmp_path / "odd.zip", photos | {"p.csv": "Name,Bild\nZoë,IMG_0001.png"}), "no photo column")
        preview(good, "Zoë: list staff (only logs)", "Erin: list watchlist (alerts)", "no such photo")
        assert names(site) == [NAME]
        press(page, "Import")
        expect(page.locator("#job")).to_contain_text("Import finished")
        assert names(site) == ["Erin", NAME, "Zoë"]

        people.edit(site.db, people.find(site.db, "Zoë").id, "test", list=lists.FIRST)
        erasure.erase(site.db, site.folder, people.find(site.db, "Erin").id, "test")
        preview(good, "Erased earlier, and left out (1)", "Zoë: list watchlist (alerts) stays")
        press(page, "Cancel")
        expect(page.locator("#job")).to_have_count(0)
        assert not (site.folder.path / "upload").exists()
        page.get_by_role("link", name="spring.zip").click()
        with page.expect_download() as download:
            press(page, "Download as CSV")
        report = download.value.path().read_text()
        assert ("Zoë" in report, "Cy" in report, "Erin" in report) == (True, True, False)


def test_a_report_outlasts_the_daemon_and_says_if_it_was_cut_short(site, admin):
    table = f"\ufeffName;Photo\r\nZoë;a.png\r\nOn the box;{orl_path(22)}\r\n".encode()
    assert "no such photo came with the table" in imported(admin, upload(table, "t.csv"), upload(png(20), "a.png"))
    assert (names(site), (site.folder.path / "upload").exists()) == ([NAME, "Zoë"], False)
    with site.db.conn:
        site.db.execute("UPDATE imports SET finished = 0")
    (later := Visitor(create_app(site.appliance).test_client(), "127.0.0.1")).log_in("admin")
    assert "To finish it, import the same files again" in (page := later.read("/import"))
    assert "Zoë" in later.read(re.search(r"/import/reports/\w+", page)[0])


def test_only_what_the_preview_said_is_done(site, admin):
    replaced = previewed(admin, upload(png(21), "Two.png"))
    page = previewed(admin, upload(png(20), "One.png"))
    assert "replaced" in admin.send(action(replaced, "confirm")).json["error"]
    lists.edit(site.db, lists.FIRST, "test", alerts=False)
    admin.do(action(page, "confirm"))
    again = settled(admin)
    assert ("has changed since the preview" in again, names(site)) == (True, [NAME])
    lists.add(site.db, "unrelated", True, "test")
    admin.do(action(again, "confirm"))
    assert ("Import finished" in settled(admin), names(site)) == (True, ["One", NAME])


def test_an_abandoned_upload_is_deleted(site, admin, monkeypatch):
    monkeypatch.setattr(import_job, "PREVIEW_SECONDS", 0)
    admin.do("/import", files=[upload(png(20), "One.png")])
    wait_until(lambda: not (site.folder.path / "upload").exists())
    assert ('id="job"' in admin.read("/import"), names(site)) == (False, [NAME])


def test_errors_name_the_file_that_was_chosen(site, admin):
    for name, data in (("broken.zip", b"not a zip"), ("staff.csv", b"Name,Bild"), ("staff.xlsx", b"PK")):
        page = previewed(admin, upload(data, name))
        assert re.search(f'note bad">{name} ', page)
        assert str(site.folder.path) not in page


def test_exports_hold_the_person_and_import_again_without_doubles(site, admin):
    with zipfile.ZipFile(io.BytesIO(admin.do(f"/people/{site.hit.person_id}/export").data)) as archive:
        assert any(site.hit.id in name for name in archive.namelist())
    assert "Already enrolled</dt><dd>1<" in imported(admin, upload(admin.do("/import/export").data, "watchlist.zip"))
    assert names(site) == [NAME]
