"""A camera is paused while it has `paused_since`. With no `paused_until`, that is until someone resumes it."""

SCHEMA = """
ALTER TABLE cameras ADD COLUMN paused_since REAL;
ALTER TABLE cameras ADD COLUMN paused_until REAL;
"""
