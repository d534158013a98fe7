"""Remedies for shortcut learning, each a learner around another."""
