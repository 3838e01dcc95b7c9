"""The SQLite file: a module for each kind of record."""
