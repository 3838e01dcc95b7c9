"""The lists that an import names, as they are, or as a dry run would have made them."""

from sqlite_utils import Database

from device.store import lists
from device.watchlist.enrolment_report import Caveat
from device.watchlist.export_index import ExportedList


class ImportLists:
    def __init__(self, db: Database, actor: str, dry_run: bool) -> None:
        self._db, self._actor, self._dry_run = db, actor, dry_run
        self._planned: dict[str, tuple[str, bool]] = {}
        """By a key that stands for its id: the name of each, and whether it alerts."""
        self.exported: dict[str, str] = {}
        """The key of each list of an export, by its name there."""

    def restore(self, exported: ExportedList) -> Caveat | None:
        """An export adds lists. It changes none, except the first while nobody is on the watchlist."""
        name, alerts, key = exported.name, exported.alerts, self._same_as(exported)
        nobody = not self._db.table("people").count
        if exported.id == lists.FIRST and nobody and self._named(name) in (None, lists.FIRST):
            self._edit(key := lists.FIRST, name, alerts)
        key = self.exported[name] = key or self.add(name, alerts)
        if self._all()[key][1] == alerts:
            return None
        here = "only logs here, and alerts" if alerts else "alerts here, and only logs"
        return Caveat(name, "details", f"this list {here} in the export; it stays as it is")

    def find(self, name_or_id: str) -> str | None:
        return name_or_id if name_or_id in self._all() else self._named(name_or_id)

    def add(self, name: str, alerts: bool) -> str:
        if not self._dry_run:
            return lists.add(self._db, name, alerts, self._actor)
        self._planned[key := f"planned list {len(self._planned)}"] = name, alerts
        return key

    def name(self, key: str) -> str:
        return self._about(key)[0]

    def described(self, key: str) -> str:
        name, alerts = self._about(key)
        return f"{name} ({'alerts' if alerts else 'only logs'})"

    def _same_as(self, exported: ExportedList) -> str | None:
        """It may have been renamed here. Every box's first list has one id, so that alone proves nothing."""
        held = self._all().get(exported.id)
        if held and (exported.id != lists.FIRST or (exported.name, exported.alerts) == (lists.FIRST, held[1])):
            return exported.id
        return self._named(exported.name)

    def _edit(self, key: str, name: str, alerts: bool) -> None:
        if self._dry_run:
            self._planned[key] = name, alerts
        elif self._about(key) != (name, alerts):
            lists.edit(self._db, key, self._actor, name=name, alerts=alerts)

    def _named(self, name: str) -> str | None:
        return next((key for key, (held, _) in self._all().items() if held.casefold() == name.casefold()), None)

    def _about(self, key: str) -> tuple[str, bool]:
        return self._all().get(key) or self._about(lists.id_of(self._db, key))

    def _all(self) -> dict[str, tuple[str, bool]]:
        stored = self._db.execute("SELECT id, name, alerts FROM lists")
        return {key: (name, bool(alerts)) for key, name, alerts in stored} | self._planned
