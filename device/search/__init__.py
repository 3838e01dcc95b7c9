"""Finding one face among the passes that the box holds, or in recordings."""
