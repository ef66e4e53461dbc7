"""The types and services that every layer shares."""
