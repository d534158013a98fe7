"""Estimates and intervals for figures by group, from rows that may share a cluster."""
