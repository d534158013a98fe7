"""From tasks and learners to a table of results. Begin with `sweep.py`, which lists the steps in order."""
