"""Tasks, learners and fits that one chapter needs, in a folder named after it."""
