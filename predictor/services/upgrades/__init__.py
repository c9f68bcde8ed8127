"""Bringing what an earlier release stored up to date, where a database migration cannot do it."""
