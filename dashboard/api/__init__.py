"""The JSON API: people, lists, hits, reviews, passes, searches, cameras and health."""
