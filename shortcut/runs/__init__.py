"""From tasks, learners and seeds to a table, through a store. Start at `sweep`."""
