"""Refitting a model's last layer so that a shortcut no longer pays."""
