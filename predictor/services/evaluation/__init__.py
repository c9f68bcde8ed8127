"""Measures a version on patients that it did not learn from, in tests and in monitoring."""
