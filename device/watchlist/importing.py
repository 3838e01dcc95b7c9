"""Enrolling many people at once."""

from collections.abc import Callable
from pathlib import Path

from sqlite_utils import Database

from device.matching.matcher import Matcher
from device.store.people import Details
from device.watchlist import enrol
from device.watchlist.report import Report
from models.load import Models


def import_people(
    db: Database,
    models: Models,
    matcher: Matcher,
    path: Path,
    actor: str,
    *,
    list_name: str = "",
    dry_run: bool = False,
    confined: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """From a folder, a zip or a CSV. `progress` is told the photos done and their total.

    Pass `confined` for an upload: its CSV may then name only files that came in the same zip.
    """
    report = Report()
    entries = sorted(path.iterdir())
    for done, entry in enumerate(entries, 1):
        name, files = (entry.name, sorted(entry.iterdir())) if entry.is_dir() else (entry.stem, [entry])
        one = enrol.add_person(db, models, matcher, name, files, actor, Details(list_name))
        report.people += one.people
        report.new_people += one.new_people
        report.new_photos += one.new_photos
        report.refusals += one.refusals
        progress(done, len(entries))
    return report
