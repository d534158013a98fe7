"""Executing chapters, and caching the executed notebooks."""

from shortcut.book import speed_up_imports


def start_worker(parent: int) -> None:
    """Set up a process that executes chapters. This is here so that it runs before any slow import."""
    speed_up_imports()
    from shortcut.runs.training.workers import end_with

    end_with(parent)
