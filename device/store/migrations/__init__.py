"""The database's format, as the steps that build it: a module each, applied in the order of their names.

A step has a `SCHEMA` of statements, a function `fill(db)`, or both. Times are UTC seconds since 1970, and
pictures are JPEG.
"""

import importlib
import pkgutil
from collections.abc import Callable

from sqlite_utils import Database, Migrations

STEPS = sorted(module.name for module in pkgutil.iter_modules(__path__))


def _step(name: str) -> Callable[[Database], None]:
    def apply(db: Database) -> None:
        step = importlib.import_module(f"{__name__}.{name}")
        # One at a time, since executescript would end the migration's transaction.
        for statement in getattr(step, "SCHEMA", "").split(";\n"):
            db.execute(statement)
        if hasattr(step, "fill"):
            step.fill(db)

    return apply


migrations = Migrations("doorsight")
for _name in STEPS:
    migrations(name=_name)(_step(_name))
