"""What every template can use."""

from urllib.parse import urlencode

from flask import Flask, request
from werkzeug.local import LocalProxy

from dashboard import permissions, wording
from dashboard.alarms import current_alarms
from dashboard.answers import inline_jpeg
from dashboard.current import appliance, database, is_script
from device.base.settings import LiveSettings
from device.service.unjudged import REMEDIES
from device.store.following import is_editable, leader_url, replaced
from device.store.pictures import jpeg


def set_up(app: Flask, settings: LiveSettings) -> None:
    jinja = app.jinja_env
    jinja.trim_blocks = jinja.lstrip_blocks = True
    jinja.filters.update(wording.FILTERS, inline_jpeg=inline_jpeg, crop_jpeg=lambda crop: jpeg(crop.image))
    jinja.globals.update(
        settings=LocalProxy(lambda: settings.current),
        awaiting_restart=lambda: appliance().settings_keeper.awaiting_restart,
        remedies=REMEDIES,
        alarms=current_alarms,
        user=permissions.user,
        is_script=is_script,
        is_admin=permissions.is_admin,
        may_use=permissions.may_use,
        may_edit=lambda: permissions.is_admin() and is_editable(database()),
        leader_url=lambda: leader_url(database()),
        replaced=lambda: replaced(database()),
        query_with=_query_with,
        this_page_with=lambda **changes: request.path + _query_with(**changes),
    )
    jinja.globals["ui"] = jinja.get_template("_parts.html").module


def _query_with(**changes: str | int | None) -> str:
    return "?" + urlencode({key: value for key, value in (request.args.to_dict() | changes).items() if value})
