"""Stored results: the user's data. docs/results.md gives the format."""
