"""The JSON API: people, lists, hits, reviews, passes, cameras and health."""
