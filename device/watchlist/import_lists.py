"""The lists that an import names, as they are, or as a dry run would have made them."""

from sqlite_utils import Database

from device.store import lists
from device.watchlist.enrolment_report import Caveat
from device.watchlist.export_index import ExportedList


class ImportLists:
    def __init__(self, db: Database, actor: str, dry_run: bool) -> None:
        self._db, self._actor, self._dry_run = db, actor, dry_run
        self._planned: dict[str, tuple[str, bool]] = {}
        """The name of each, and whether it alerts, by its id or else its name without case."""

    def restore(self, exported: ExportedList) -> Caveat | None:
        """An export adds lists. It changes none, except the first while nobody is on the watchlist."""
        db, name = self._db, exported.name
        same = {one.id: one for one in lists.everyone(db)}.get(lists.named(db, name) or "")
        if exported.id == lists.FIRST and (not same or same.id == lists.FIRST) and not db.table("people").count:
            if self._dry_run:
                self._planned[lists.FIRST] = self._planned[name.casefold()] = name, exported.alerts
            elif not same or (same.name, same.alerts) != (name, exported.alerts):
                lists.edit(db, lists.FIRST, self._actor, name=name, alerts=exported.alerts)
        elif not same and self._dry_run:
            self._planned[name.casefold()] = name, exported.alerts
        elif not same:
            lists.add(db, name, exported.alerts, self._actor)
        elif same.alerts != exported.alerts:
            here = "alerts here, and only logs" if same.alerts else "only logs here, and alerts"
            return Caveat(name, "details", f"this list {here} in the export; it stays as it is")
        return None

    def find(self, name_or_id: str) -> str | None:
        key = name_or_id.casefold()
        return lists.lookup(self._db, name_or_id) or (key if key in self._planned else None)

    def plan(self, key: str, name: str) -> None:
        """A new one, which alerts."""
        self._planned[key] = name, True

    def name(self, key: str) -> str:
        return self._about(key)[0]

    def described(self, key: str) -> str:
        name, alerts = self._about(key)
        return f"{name} ({'alerts' if alerts else 'only logs'})"

    def _about(self, key: str) -> tuple[str, bool]:
        if key in self._planned:
            return self._planned[key]
        row = self._db.table("lists").get(lists.id_of(self._db, key))
        return row["name"], row["alerts"]
