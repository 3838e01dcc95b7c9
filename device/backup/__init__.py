"""Backups: making them, keeping them free of what has been erased, and putting them back."""
