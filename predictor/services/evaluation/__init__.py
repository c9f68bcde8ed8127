"""Measuring a version on patients that it did not learn from: tests, comparisons and monitoring."""
