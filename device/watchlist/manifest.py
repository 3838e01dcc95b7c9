"""The file that describes an exported watchlist."""

MANIFEST = "doorsight-watchlist.json"
FORMAT = 1
