"""From a table of runs to summaries, effects and verdicts."""
