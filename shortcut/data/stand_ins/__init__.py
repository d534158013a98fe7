"""Birds and backgrounds that need no download. Runs are keyed by their names, so their pixels must never change."""
