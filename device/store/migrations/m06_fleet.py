"""What a fleet's boxes tell each other. Triggers keep it, so that no change can be made without being told."""

from sqlite_utils import Database

SCHEMA = """
CREATE INDEX hits_by_camera ON hits (camera_id, time);
CREATE TABLE ledger (  -- the latest change to each thing that followers copy
    revision INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,  -- person, erased, lists or users
    id TEXT NOT NULL,  -- empty for lists and users, which are copied whole
    stamp INTEGER NOT NULL DEFAULT (random() & 0xFFFFFFFFF),  -- tells apart two histories with the same revisions
    proof BLOB,  -- on a follower, the leader's signature of an erasure
    UNIQUE (kind, id)
);
INSERT INTO ledger (kind, id) VALUES ('lists', ''), ('users', '');
INSERT INTO ledger (kind, id) SELECT 'erased', id FROM erased;
INSERT INTO ledger (kind, id) SELECT 'person', id FROM people;
CREATE TABLE unsent_hits (  -- changed here, and not yet at the other box that holds them
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    hit_id TEXT NOT NULL UNIQUE,
    box TEXT NOT NULL,  -- empty for the leader
    gone INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX unsent_hits_by_box ON unsent_hits (box, number);
CREATE TABLE boxes (  -- on the leader, what each follower last reported
    id TEXT PRIMARY KEY,
    epoch TEXT NOT NULL,
    revision INTEGER NOT NULL,
    seen REAL NOT NULL,
    lost INTEGER NOT NULL,
    vitals TEXT NOT NULL
);
"""

_FOLLOWS = "EXISTS (SELECT 1 FROM meta WHERE key = 'leader_url')"
# The leader files a follower's hit under the camera id BOX:CAMERA.
_BOX = "substr(camera_id, 1, instr(camera_id, ':') - 1)"


def fill(db: Database) -> None:
    def trigger(event: str, table: str, when: str, *statements: str) -> None:
        name = f"fleet_{table}_{event.split()[0].lower()}"
        db.execute(f"CREATE TRIGGER {name} AFTER {event} ON {table} WHEN {when} BEGIN {'; '.join(statements)}; END")

    def enter(event: str, table: str, kind: str, id: str) -> None:
        forget = f"DELETE FROM ledger WHERE kind = '{kind}' AND id = {id}"
        trigger(event, table, f"NOT {_FOLLOWS}", forget, f"INSERT INTO ledger (kind, id) VALUES ('{kind}', {id})")

    def send(event: str, table: str, id: str, when: str = "1") -> None:
        shared = f"FROM hits WHERE id = {id} AND ({_BOX} = '') = {_FOLLOWS}"
        add = f"INSERT INTO unsent_hits (hit_id, box) SELECT id, {_BOX} {shared}"
        trigger(event, table, f"{when} AND EXISTS (SELECT 1 {shared})", unsend(id), add)

    def unsend(id: str) -> str:
        return f"DELETE FROM unsent_hits WHERE hit_id = {id}"

    for event, row in (("INSERT", "NEW"), ("UPDATE", "NEW"), ("DELETE", "OLD")):
        enter(event, "people", "person", f"{row}.id")
        enter(event, "lists", "lists", "''")
        enter(event, "users", "users", "''")
    enter("INSERT", "erased", "erased", "NEW.id")

    state = "({0}.verdict, {0}.held, {0}.acknowledged)"
    send("INSERT", "hits", "NEW.id", _FOLLOWS)
    send(
        "UPDATE OF verdict, held, acknowledged", "hits", "NEW.id", f"{state.format('OLD')} IS NOT {state.format('NEW')}"
    )
    send("UPDATE", "passes", "NEW.id", _FOLLOWS)
    send("INSERT", "reviews", "NEW.hit_id")
    # Whatever the leader lets go, the follower does too. A follower tells only of an erasure that a user asked for.
    box, gone = _BOX.replace("camera_id", "OLD.camera_id"), "INSERT INTO unsent_hits (hit_id, box, gone) SELECT"
    trigger("DELETE", "hits", "1", unsend("OLD.id"), f"{gone} OLD.id, {box}, 1 WHERE {box} != '' AND NOT {_FOLLOWS}")
    asked = f"NEW.action = 'erase hit' AND {_FOLLOWS}"
    trigger("INSERT", "audit", asked, unsend("NEW.subject"), f"{gone} NEW.subject, '', 1")
