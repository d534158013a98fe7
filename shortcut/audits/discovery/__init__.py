"""Finding a shortcut that nobody labelled."""
