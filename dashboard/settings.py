"""The settings that can change while the box runs."""

from typing import Any

from flask import Blueprint, jsonify, render_template, request
from flask.typing import ResponseReturnValue

from dashboard.answers import done
from dashboard.current import appliance, database
from dashboard.permissions import user
from device.alerts.access import find_access
from device.alerts.trial import send_test_hit
from device.base.addresses import Broker, parse_broker
from device.base.settings import RETENTION, Settings
from device.service.settings_edit import SettingsEdit, about_saved_account
from models.errors import UserError

blueprint = Blueprint("settings", __name__, url_prefix="/system/settings")

FIELDS = ("false_alerts_per_1000", "public_url", *RETENTION)
TICKS = ("two_person_review", "mqtt_pictures", "home_assistant")


@blueprint.get("")
def index() -> str:
    box = appliance()
    broker = _broker(box.settings)
    return render_template(
        "settings.html",
        keeper=box.settings_keeper,
        values=box.settings.shown() | {"broker": broker or "", "broker_user": (broker and broker.user) or ""},
        has_password=bool(broker and broker.password),
        saved_account=about_saved_account(box.folder),
        in_fleet=bool(box.fleet.membership),
    )


@blueprint.post("")
def save() -> ResponseReturnValue:
    db, keeper = database(), appliance().settings_keeper
    edit = _edit()
    if not edit.names:
        return done("Nothing has changed.")
    # The answer holds only for the values that were asked about, and the form can be edited after the question.
    asked = " ".join(str(getattr(edit.after, name)) for name in RETENTION)
    if request.form.get("agreed") != asked and (question := edit.question(db)):
        return jsonify(result=render_template("_shortening.html", question=question, asked=asked))
    edit.save(db, user().id)
    keeper.follow(db)
    return done("Settings saved. They are in force.")


@blueprint.post("/test")
def test() -> ResponseReturnValue:
    wanted = _edit().after
    if not (access := find_access(database(), appliance().folder, wanted)):
        raise UserError("There is no broker to test. Type its address first.")
    _, doubt = send_test_hit(access, wanted.dashboard_url)
    return jsonify(result=render_template("_broker_tested.html", access=access, doubt=doubt))


def _edit() -> SettingsEdit:
    """Only what was edited in this tab. Each field comes with the value that the tab was given, as `was-NAME`."""
    box, form = appliance(), request.form
    keeper = box.settings_keeper
    keeper.follow(database())
    if keeper.problem:
        raise UserError(f"Mend the settings file first. {keeper.problem}")
    changes: dict[str, Any] = {name: form[name].strip() for name in FIELDS if _is_edited(name)}
    changes |= {name: name in form for name in TICKS if (name in form) != (form.get(f"was-{name}") == "on")}
    if _is_edited("broker") or _is_edited("broker_user") or form.get("broker_password"):
        changes["mqtt"] = _typed_broker(_broker(box.settings))
    return SettingsEdit(box.folder, keeper.file, box.settings, changes, keeper.locks)


def _is_edited(name: str) -> bool:
    return name in request.form and request.form[name] != request.form.get(f"was-{name}")


def _typed_broker(stored: Broker | None) -> str:
    """The stored password goes only to the broker and the user that it was typed for."""
    if not (address := request.form.get("broker", "").strip()):
        return ""
    try:
        typed = parse_broker(address)
    except ValueError as error:
        raise UserError(f"The broker's address is wrong: {error}.") from None
    name = typed.user or request.form.get("broker_user", "").strip()
    password = typed.password or request.form.get("broker_password", "")
    if password and not name:
        raise UserError("A password needs a user. Type the broker's user too.")
    if name and not password and stored and stored.password:
        if (str(stored), stored.user) != (str(typed), name):
            raise UserError("Type the broker's password: the stored one is not sent to a new address or user.")
        password = stored.password
    return typed.with_login(name, password)


def _broker(settings: Settings) -> Broker | None:
    return parse_broker(settings.mqtt) if settings.mqtt else None
