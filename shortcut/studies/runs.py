"""The first release's path to runs, which programs written against it import."""

from shortcut.running.measuring import MEASURES, decisions_of, measures_of
from shortcut.running.runs import Run, check_task, fit

__all__ = ["MEASURES", "Run", "check_task", "decisions_of", "fit", "measures_of"]
