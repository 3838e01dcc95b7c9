"""One upload at a time: previewed, and then imported, each in a thread that outlasts the request and the page."""

import logging
import shutil
import sqlite3
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from sqlite_utils import Database

from device.service.appliance import Appliance
from device.store import revisions
from device.store.database import new_id
from device.watchlist.importing import ImportOutcome, import_people, with_memory
from device.watchlist.sources import ImportSource
from models.errors import UserError
from models.load import Models

log = logging.getLogger(__name__)

PREVIEW_SECONDS = 15 * 60
"""How long an upload waits to be confirmed."""


@dataclass
class Job:
    source: ImportSource
    models: Models
    """They remember the preview's work."""
    id: str = field(default_factory=new_id)
    """Each preview has its own, so that a page can confirm only what it showed."""
    stage: Literal["previewing", "previewed", "importing", "finished", "stopped"] = "previewing"
    done: int = 0
    total: int = 0
    preview: ImportOutcome | None = None
    revision: int = 0
    """Of the watchlist that was previewed."""
    renewed: bool = False
    """The preview has taken the place of one that was out of date."""
    report_id: str | None = None
    problem: str = ""

    @property
    def running(self) -> bool:
        return self.stage in ("previewing", "importing")

    def note_progress(self, done: int, total: int) -> None:
        self.done, self.total = done, total


class Importer:
    def __init__(self, appliance: Appliance) -> None:
        self.job: Job | None = None
        self._box = appliance
        self._folder = appliance.folder.path / "upload"
        self._changing = threading.Lock()
        self._expiry: threading.Timer | None = None
        self._forget()  # the upload of a run that was cut short

    def preview(self, save: Callable[[Path], ImportSource]) -> None:
        """`save` puts the upload in the folder that it is given. It replaces any that awaits confirmation."""
        with self._changing:
            if self.job and self.job.running:
                raise UserError("Another import is under way. Wait for it to finish.")
            self._forget()
            try:
                self._folder.mkdir(mode=0o700, exist_ok=True)
                source = save(self._folder)
            except OSError as error:
                self._forget()
                raise UserError(f"Cannot keep the upload: {error.strerror}. Free some space on the box.") from error
            self._start(Job(source, with_memory(self._box.models)), self._preview)

    def confirm(self, job_id: str, actor: str) -> None:
        with self._changing:
            if not (job := self.job) or job.id != job_id or job.stage != "previewed":
                raise UserError("That preview has been confirmed, replaced or given up. Reload the page.")
            self._start(replace(job, stage="importing", done=0), partial(self._import, actor))

    def dismiss(self, job_id: str) -> None:
        with self._changing:
            if self.job and self.job.id == job_id and not self.job.running:
                self._forget()

    def _start(self, job: Job, step: Callable[[Database, Job], Job]) -> None:
        self.job = job
        threading.Thread(target=self._run, args=(job, step), name="import", daemon=True).start()

    def _run(self, job: Job, step: Callable[[Database, Job], Job]) -> None:
        try:
            with self._box.connect() as db:
                job = step(db, job)
        except (UserError, sqlite3.DatabaseError) as error:
            job = replace(job, stage="stopped", problem=str(error))
        except OSError as error:
            job = replace(job, stage="stopped", problem=f"The disk cannot be used: {error.strerror}. See System.")
        except Exception:
            log.exception("The import failed")
            job = replace(job, stage="stopped", problem="The import failed, and the log says why.")
        with self._changing:
            if job.stage != "previewed":
                self._discard_upload()
                job = replace(job, models=self._box.models, preview=None)
            self.job = replace(job, id=new_id())
            if self._expiry:
                self._expiry.cancel()
            self._expiry = threading.Timer(PREVIEW_SECONDS, self.dismiss, [self.job.id])
            self._expiry.daemon = True
            self._expiry.start()

    def _preview(self, db: Database, job: Job) -> Job:
        revision = revisions.current(db)
        return replace(job, preview=self._carry_out(db, job, None), stage="previewed", revision=revision)

    def _import(self, actor: str, db: Database, job: Job) -> Job:
        """Only if it would still do what the preview said."""
        if revisions.current(db) != job.revision and _said(again := self._preview(db, job)) != _said(job):
            return replace(again, renewed=True)
        return replace(job, report_id=self._carry_out(db, job, actor).id, stage="finished")

    def _carry_out(self, db: Database, job: Job, actor: str | None) -> ImportOutcome:
        """With no actor, it is a dry run."""
        matcher, progress = self._box.matcher, job.note_progress
        return import_people(db, job.models, matcher, job.source, actor or "", dry_run=not actor, progress=progress)

    def _forget(self) -> None:
        self.job = None
        if self._expiry:
            self._expiry.cancel()
        self._discard_upload()

    def _discard_upload(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _said(job: Job) -> list[tuple[str, ...]]:
    return [(line.kind, line.name, line.source, line.text) for line in job.preview.lines] if job.preview else []
