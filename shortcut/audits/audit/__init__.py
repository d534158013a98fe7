"""Whether data offer a named shortcut, and whether a model takes it."""
