"""The audit trail."""

from typing import Any

from flask import Blueprint, render_template, url_for
from pydantic import Field

from dashboard.current import database
from dashboard.inputs import Input, query
from device.store import audit, mentions, reasons
from device.store.mentions import Mention

blueprint = Blueprint("audit", __name__, url_prefix="/system/audit")

PAGE = 50
PLACES = {
    "people": ("people.show", "person_id"),
    "hits": ("hits.show", "hit_id"),
    "passes": ("passes.show", "pass_id"),
    "cameras": ("cameras.show", "camera_id"),
    "destinations": ("destinations.show", "destination_id"),
    "lists": ("people.index", "list"),
    "users": ("users.index", None),
    "tokens": ("users.list_tokens", None),
}
"""By table: the page that shows such a record, and its argument for the id."""


class AuditQuery(Input):
    q: str = Field("", max_length=200)
    before: int | None = Field(None, ge=1, lt=2**63)


@blueprint.get("")
def index() -> str:
    db, wanted = database(), query(AuditQuery)
    entries = audit.latest(db, PAGE + 1, wanted.before, wanted.q)
    older = entries[-2].number if len(entries) > PAGE else None
    texts = {text for one in entries for text in (one.actor, one.subject)}
    named = {text: [mentions.of(db, piece) for piece in reasons.pieces(text)] for text in texts}
    return render_template("audit.html", entries=entries[:PAGE], older=older, mentions=named, link=_link)


def _link(mention: Mention) -> str:
    """To its record, or failing that to all its entries."""
    endpoint, argument = PLACES.get(mention.table, (".index", "q"))
    values: dict[str, Any] = {argument: mention.id} if argument else {}
    return url_for(endpoint, **values)
