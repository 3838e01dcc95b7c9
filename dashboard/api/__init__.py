"""The JSON API: people, hits and reviews."""
