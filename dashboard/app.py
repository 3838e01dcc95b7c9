"""The app factory. Each module's `blueprint`, if it has one, is part of the app."""

import importlib
import logging
import pkgutil
import sqlite3
from contextlib import suppress

from flask import Flask

import dashboard
from dashboard import answers, current, imports, login, permissions, templating
from device.service.appliance import Appliance
from device.store.database import meta
from device.store.users import setup_code

log = logging.getLogger(__name__)


def create_app(appliance: Appliance) -> Flask:
    app = Flask(__name__)
    app.extensions["appliance"] = appliance
    app.config.update(
        SECRET_KEY=appliance.read(lambda db: meta(db, "secret_key")), MAX_CONTENT_LENGTH=imports.MAX_BYTES
    )
    with suppress(sqlite3.DatabaseError), appliance.connect() as db:  # a fault tells of it
        if code := setup_code(db):
            log.warning("There is no admin yet. Open the dashboard and enter the set-up code %s", code)
    app.url_map.merge_slashes = False  # its redirect would repeat the Host header
    permissions.protect(app)
    answers.handle_errors(app)
    app.teardown_appcontext(current.close_database)
    for module in pkgutil.walk_packages(dashboard.__path__, "dashboard."):
        if blueprint := getattr(importlib.import_module(module.name), "blueprint", None):
            app.register_blueprint(blueprint)
    login.limit_attempts(app)
    templating.set_up(app, appliance.live)
    return app
