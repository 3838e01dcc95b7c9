"""Users and API tokens."""

from flask import Blueprint, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dashboard.answers import done
from dashboard.current import database, found
from dashboard.login import new_password
from dashboard.permissions import user
from device.store import tokens, users

blueprint = Blueprint("users", __name__, url_prefix="/system")


@blueprint.get("/users")
def index() -> str:
    return render_template("users.html", users=users.everyone(database()))


@blueprint.post("/users")
def add() -> ResponseReturnValue:
    users.add(database(), request.form["name"], request.form["role"], new_password(), user().id)
    return done("User added.")


@blueprint.post("/users/<user_id>/role")
def set_role(user_id: str) -> ResponseReturnValue:
    users.set_role(database(), _user(user_id), request.form["role"], user().id)
    return done("Role changed.") if user_id != user().id else redirect(url_for("system.index"))


@blueprint.post("/users/<user_id>/password")
def set_password(user_id: str) -> ResponseReturnValue:
    users.set_password(database(), _user(user_id), new_password(), user().id)
    return done("Password changed. That user's screens are logged out.")


@blueprint.post("/users/<user_id>/remove")
def remove(user_id: str) -> ResponseReturnValue:
    users.remove(database(), _user(user_id), user().id)
    return done("User removed.")


@blueprint.get("/tokens")
def list_tokens() -> str:
    return render_template("tokens.html", tokens=tokens.everyone(database()))


@blueprint.post("/tokens")
def add_token() -> ResponseReturnValue:
    secret = tokens.add(database(), user(), request.form["name"], request.form["role"])
    return jsonify(
        result=render_template("_tokens.html", tokens=tokens.everyone(database()), secret=secret), saved=True
    )


@blueprint.post("/tokens/<token_id>/revoke")
def revoke_token(token_id: str) -> ResponseReturnValue:
    tokens.revoke(database(), token_id, user().id)
    return done("Token revoked.", ".list_tokens")


def _user(user_id: str) -> users.User:
    return found(users.get(database(), user_id), "user")
