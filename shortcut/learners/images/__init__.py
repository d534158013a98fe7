"""Learners for images, and the pretrained networks behind them."""
