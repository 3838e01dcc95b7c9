"""The doctor's round: which checks run, and which of them need another to have passed."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from device.service import checks
from device.service.checks import Finding, attempt
from device.store import cameras, certificates, destinations
from doorsight.context import Context
from evaluation.self_test import self_test


def examine(context: Context) -> Iterator[Finding]:
    yield (settings := attempt("settings", lambda: f"The dashboard is at {context.settings.dashboard_url}."))
    if settings.state != "failed":
        yield from _recognition(context)
        yield from _site(context)
    yield attempt("backups", lambda: checks.backups(context.folder))
    yield attempt("disk", lambda: checks.disk(context.folder))
    yield attempt("clock", checks.clock)


def _recognition(context: Context) -> Iterator[Finding]:
    steps = {
        "models": lambda: checks.model_files(context.model_folders, context.settings),
        "runtime": lambda: checks.runtime(context.models),
        "recognition": lambda: self_test(context.models, context.settings.false_alerts_per_1000),
    }
    for name, step in steps.items():
        yield (finding := attempt(name, step))
        if finding.state == "failed":
            return


def _site(context: Context) -> Iterator[Finding]:
    folder, settings = context.folder, context.settings
    yield (finding := attempt("database", lambda: checks.database(context.db)))
    if finding.state == "failed":
        return
    if not (records := cameras.everyone(context.db)):
        yield Finding("cameras", "warning", "There are none. Add one in the dashboard or with `doorsight cameras add`.")
    # A dead camera takes seconds to give up on.
    with certificates.pinning(context.db) as pins, ThreadPoolExecutor(8) as pool:
        yield from pool.map(lambda one: attempt("cameras", lambda: checks.camera(one, pins, folder, settings)), records)
    yield attempt("broker", lambda: checks.broker(context.db, folder, settings))
    for one in destinations.everyone(context.db):
        yield attempt("destinations", partial(checks.destination, context.db, one))
