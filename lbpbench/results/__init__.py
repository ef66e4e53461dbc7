"""Stored results, which are the user's data. docs/reference/formats.md describes the format."""
