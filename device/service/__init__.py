"""The daemon's threads."""
