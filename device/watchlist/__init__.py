"""Putting people on the watchlist and taking them off."""
