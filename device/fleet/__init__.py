"""One watchlist across a fleet of doors. docs/fleet.md describes the protocol."""
