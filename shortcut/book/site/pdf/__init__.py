"""The built book as a paper, in one PDF."""
