"""Intervals for figures by group, with rows that may share a cluster."""
