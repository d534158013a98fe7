from shortcut.learners.remedies.remedies import Averaged  # noqa: F401
