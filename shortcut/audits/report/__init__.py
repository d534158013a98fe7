"""The one renderer of reports: a list of blocks becomes text for a terminal, a page, or a saved file."""
