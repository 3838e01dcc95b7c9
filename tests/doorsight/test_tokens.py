from device.store import tokens, users
from tests.dashboard.site import PASSWORD


def test_the_tokens_command(run, db):
    assert "users add" in run("tokens", "add", "till", status=1)
    users.add(db, "first", "admin", PASSWORD, "test")
    secret = run("tokens", "add", "till").strip()
    assert (tokens.holder(db, secret).name, tokens.holder(db, secret).role) == ("first", "reviewer")
    second = users.add(db, "second", "admin", PASSWORD, "test")
    assert "--user" in run("tokens", "add", "till", status=1)
    run("tokens", "add", "till", "--user", "second", "--role", "admin")
    assert [row["role"] for row in run("tokens", "list", "--json")] == ["admin", "reviewer"]
    users.set_role(db, second, "reviewer", "test")
    newer, older = run("tokens", "list", "--json")
    assert (newer["user"], newer["role"]) == ("second", "reviewer")
    assert "not an admin" in run("tokens", "add", "x", "--user", "second", "--role", "admin", status=1)
    assert older["id"] in run("tokens", "revoke", "till", status=1)
    run("tokens", "revoke", older["id"])
    run("tokens", "revoke", "Till")
    assert (tokens.holder(db, secret), tokens.everyone(db)) == (None, [])
    assert "No token" in run("tokens", "revoke", "till", status=1)
