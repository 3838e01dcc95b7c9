"""What the box has left on its broker.

Release 0.1.0 kept no record. So a database that has been in use gets a row with no topic, which holds all that its box
may have announced: under the id that it drew, each camera of which a trace is left.
"""

SCHEMA = """
CREATE TABLE announced (
    topic TEXT PRIMARY KEY,  -- a retained one
    state TEXT NOT NULL  -- JSON, with ids only
);
WITH known (id) AS (
    SELECT id FROM cameras UNION SELECT camera_id FROM activity UNION SELECT camera_id FROM hits
    UNION SELECT subject FROM audit NOT INDEXED WHERE action = 'remove camera'
), parts (key) AS (
    SELECT 'online' UNION SELECT known.id || value FROM known, json_each('["-online", "-hit", "-face"]')
    WHERE NOT instr(known.id, ':')
)
INSERT INTO announced
SELECT '', json_object('device_id', value, 'parts', json((SELECT json_group_array(key) FROM parts)))
FROM meta WHERE key = 'device_id' AND (EXISTS (SELECT 1 FROM known) OR EXISTS (SELECT 1 FROM audit NOT INDEXED));
"""
