"""Each pass's feature, to search by. Passes from before get theirs when a search first needs it."""

SCHEMA = """
CREATE TABLE pass_features (
    pass_id TEXT PRIMARY KEY REFERENCES passes ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    feature BLOB NOT NULL  -- little-endian float32
)
"""
