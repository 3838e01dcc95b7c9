"""Enrolling many people at once."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from sqlite_utils import Database

from device.recognition.matching.matcher import Matcher
from device.store import import_reports, people
from device.store.import_reports import ReportLine
from device.watchlist.candidates import Candidate
from device.watchlist.enrolment_report import Caveat, EnrolmentReport, Refusal
from device.watchlist.groups import Groups
from device.watchlist.import_enroller import ImportEnroller
from device.watchlist.layouts import FolderJudge, check_one_person, is_photo
from device.watchlist.recall import Recall, WasErased
from device.watchlist.sources import ImportSource, Item, items_of
from models.errors import UserError
from models.load import Models
from models.memo import RememberingDetector, remembering

REMEMBERED = 30_000
"""Results of each model. A photo takes about three of the detector's."""
ERASED = "they were erased; to bring them back, tick “Enrol erased people again”, or give --enrol-erased"


@dataclass
class ImportOutcome:
    report: EnrolmentReport
    lines: list[ReportLine] = field(default_factory=list)
    erased: int = 0
    """The rows or folders that were refused because their people had been erased."""
    id: str | None = None
    """Of the stored report. A dry run has none."""

    @property
    def counts(self) -> dict[str, int]:
        report = self.report
        counts = {key: value for key, value in vars(report).items() if isinstance(value, int)}
        return counts | {"refusals": len(report.refusals), "warnings": len(report.warnings), "erased": self.erased}

    @property
    def extras(self) -> dict[str, Any]:
        """The keys that its JSON has besides the report's."""
        changes = [{"kind": one.kind, "name": one.name, "source": one.source, "text": one.text} for one in self.changes]
        return {"changes": changes, "report_id": self.id}

    @property
    def changes(self) -> list[ReportLine]:
        """Who is new or changed, and whose edits were kept."""
        return [line for line in self.lines if line.kind in ("new", "changed", "kept")]


def with_memory(models: Models) -> Models:
    """Give the same ones to a preview and to its import, and the networks see each photo once."""
    detector = RememberingDetector(models.detector.network, REMEMBERED)
    return replace(models, detector=detector, embedder=remembering(models.embedder, REMEMBERED)[0])


def import_people(
    db: Database,
    models: Models,
    matcher: Matcher,
    source: ImportSource,
    actor: str,
    *,
    dry_run: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ImportOutcome:
    """`progress` gets counts of photos."""
    _, default = people.tidied("anyone", people.Details(source.list_name))  # one error, not one for each person
    recall = Recall(db, source.enrol_erased)
    enroller = ImportEnroller(db, models, matcher, actor, dry_run, default.list, recall)
    outcome = ImportOutcome(enroller.report)
    is_group = Groups(enroller.assessor).is_group
    with nullcontext() if dry_run else import_reports.lock(db), items_of(source, is_group) as found:
        items = [_tidied(item) for item in found]
        candidates = [item for item in items if isinstance(item, Candidate)]
        recall.expect(candidates)
        run = _Run(db, enroller, recall, is_group)
        done, total = 0, sum(len(candidate.offers) for candidate in candidates)
        outcome.id = None if dry_run else import_reports.start(db, source.name, total, actor)
        for item in items:
            progress(done, total)
            lines = run.carry_out(item)
            done += len(item.offers) if isinstance(item, Candidate) else 0
            outcome.lines += lines
            outcome.erased += sum(line.kind == "erased" for line in lines)
            if outcome.id:
                import_reports.extend(db, outcome.id, lines, done, outcome.counts)
        if outcome.id:
            import_reports.finish(db, outcome.id)
        progress(done, total)
    return outcome


def _tidied(item: Item) -> Item:
    if not isinstance(item, Candidate):
        return item
    try:
        name, details = people.tidied(item.name, item.details)
    except UserError as error:
        return Refusal.of(item.label, error, item.name)
    return replace(item, name=name, details=details)


@dataclass
class _Run:
    db: Database
    enroller: ImportEnroller
    recall: Recall
    is_group: FolderJudge

    def carry_out(self, item: Item) -> list[ReportLine]:
        report = self.enroller.report
        if isinstance(item, Candidate):
            return self._enrol(item)
        if isinstance(item, Refusal):
            report.refusals.append(item)
            return [ReportLine("refused", item.name, item.photo, item.cause)]
        if caveat := item if isinstance(item, Caveat) else self.enroller.lists.restore(item):
            report.warnings.append(caveat)
            return [ReportLine("unused" if is_photo((caveat.photo,)) else "warning", "", caveat.photo, caveat.text)]
        return []

    def _enrol(self, candidate: Candidate) -> list[ReportLine]:
        report, name, past = self.enroller.report, candidate.name, self.recall.past(candidate)
        candidate = replace(candidate, offers=past.offers)
        refused, warned, who, lines = len(report.refusals), len(report.warnings), None, list[ReportLine]()
        try:
            self.recall.check(candidate, past)
            if not candidate.offers:
                raise UserError("They have no photo.")
            check_one_person(candidate, self.is_group)
            who, lines = self.enroller.take(candidate, past)
        except WasErased:
            report.refusals[refused:], report.warnings[warned:] = [Refusal(candidate.label, ERASED)], []
            return [ReportLine("erased", name, candidate.label, ERASED)]
        except UserError as error:
            report.refusals.append(Refusal.of(candidate.label, error))
        holder = people.with_external_id(self.db, candidate.details.external_id or "")  # a refusal may name them
        lines += [
            ReportLine("refused", name, one.photo, one.cause, who, holder.id if holder else None)
            for one in report.refusals[refused:]
        ]
        return lines + [
            ReportLine("warning", name, one.photo, one.text, who, one.other_id) for one in report.warnings[warned:]
        ]
