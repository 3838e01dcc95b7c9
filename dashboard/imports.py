"""Importing and exporting the watchlist."""

import shutil
import zipfile
from collections import Counter
from pathlib import Path

from flask import Blueprint, Response, abort, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import FileStorage

from dashboard.answers import download
from dashboard.current import database, found
from dashboard.import_job import PREVIEW_SECONDS, Importer
from dashboard.people import list_choices
from dashboard.permissions import upload, user
from device.store import erasure, import_reports
from device.store.following import check_editable
from device.store.text import MAX_NAME
from device.watchlist import table
from device.watchlist.exporting import export_watchlist
from device.watchlist.sources import ImportSource
from models.errors import UserError

blueprint = Blueprint("imports", __name__, url_prefix="/import")
blueprint.record(lambda state: state.app.extensions.update(importer=Importer(state.app.extensions["appliance"])))

MAX_BYTES = 500_000_000
MAX_FILES = 500
"""Sent loose, where each costs memory or a file handle. A zip may hold more."""


@blueprint.get("")
def index() -> str:
    db, job, recent = database(), _importer().job, import_reports.everything(database())
    lines = []
    if job and job.preview:
        erased = erasure.erased_in(db)
        lines = [line for line in job.preview.lines if erased.isdisjoint((line.person_id, line.other_id))]
    if stored := next((one for one in recent if job and one.id == job.report_id), None):
        lines = import_reports.lines(db, stored.id)
    limits = {"max_bytes": MAX_BYTES, "max_files": MAX_FILES, "minutes": PREVIEW_SECONDS // 60}
    return render_template(
        "import.html", job=job, stored=stored, lines=lines, recent=recent, lists=list_choices(), **limits
    )


@blueprint.get("/progress")
def progress() -> str:
    return render_template("_import_job.html", job=_importer().job)


@blueprint.get("/reports/<report_id>")
def report(report_id: str) -> str:
    stored = found(import_reports.get(database(), report_id), "report")
    return render_template("import_report.html", stored=stored, lines=import_reports.lines(database(), stored.id))


@blueprint.post("/reports/<report_id>/export")
def export_report(report_id: str) -> Response:
    stored = found(import_reports.get(database(), report_id), "report")
    lines = import_reports.as_csv(database(), stored, user().id)
    return download(f"import-{stored.id[:8]}.csv", lambda file: file.writelines(map(str.encode, lines)))


@blueprint.post("")
@upload(MAX_BYTES)
def start() -> ResponseReturnValue:
    check_editable(database())
    if not (files := [file for file in request.files.getlist("files") if file.filename]):
        raise UserError("Choose a zip, a folder, or some photos first.")
    if len(files) > MAX_FILES:
        abort(413, f"That is over {MAX_FILES} files. Import a zip of them instead.")
    name, count = Counter(file.filename for file in files).most_common(1)[0]
    if count > 1:
        raise UserError(f"{count} of the files are named {name}. Name each photo after its person, or send a zip.")
    list_id, erased_too = request.form.get("list", ""), "enrol_erased" in request.form
    _importer().preview(lambda folder: ImportSource(_save(files, folder), list_id, _title(files), erased_too))
    return redirect(url_for(".index"))


@blueprint.post("/<job_id>/confirm")
def confirm(job_id: str) -> ResponseReturnValue:
    check_editable(database())
    _importer().confirm(job_id, user().id)
    return redirect(url_for(".index"))


@blueprint.post("/<job_id>/dismiss")
def dismiss(job_id: str) -> ResponseReturnValue:
    _importer().dismiss(job_id)
    return redirect(url_for(".index"))


@blueprint.post("/export")
def export() -> Response:
    return download("watchlist.zip", lambda file: export_watchlist(database(), file, user().id))


def _title(files: list[FileStorage]) -> str:
    """The name of the one file or folder that was chosen."""
    tops = {str(file.filename).split("/")[0] for file in files}
    return tops.pop()[-MAX_NAME:] if len(tops) == 1 else f"The upload of {len(files)} files"


def _save(files: list[FileStorage], folder: Path) -> Path:
    """Loose files go into a zip, so that no name that a browser sent ever becomes a path on the box."""
    suffix = Path(str(files[0].filename)).suffix.lower()
    if len(files) == 1 and suffix in (".zip", *table.SUFFIXES):
        files[0].save(path := folder / f"upload{suffix}")
        return path
    with zipfile.ZipFile(path := folder / "upload.zip", "w") as archive:
        for file in files:
            with archive.open(str(file.filename), "w") as member:
                shutil.copyfileobj(file.stream, member)
    return path


def _importer() -> Importer:
    importer: Importer = current_app.extensions["importer"]
    return importer
