"""Finished runs on disk, and what identifies one."""
